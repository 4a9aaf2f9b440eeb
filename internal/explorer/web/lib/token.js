// GraphiQL bundles this file, so there is one token to replace or forget.
// Local storage lets a link open signed in, in a new tab too.
const key = "spangraph.token";

export const currentToken = () => localStorage.getItem(key);

/** @param {string} token */
export const keepToken = (token) => localStorage.setItem(key, token);

/** Also forgets GraphiQL's queries and history, which can hold ids, search texts and pasted tokens. */
export function forgetToken() {
  for (const name of Object.keys(localStorage)) {
    if (name === key || name.startsWith("graphiql:")) localStorage.removeItem(name);
  }
}

/** Moves the token of a sign-in link, /#token=..., out of the address and the tab's history. */
export function takeTokenFromAddress() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!token || location.hash.startsWith("#/")) return;
  history.replaceState(null, "", "#/overview");
  keepToken(token);
}

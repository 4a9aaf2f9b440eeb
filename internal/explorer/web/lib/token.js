// GraphiQL shares this key. Local storage lets a link open signed in, in a new tab too.
const key = "spangraph.token";

export const currentToken = () => localStorage.getItem(key);

/** @param {string} token */
export const keepToken = (token) => localStorage.setItem(key, token);

export const forgetToken = () => localStorage.removeItem(key);

/** Moves the token of a sign-in link, /#token=..., out of the address and the tab's history. */
export function takeTokenFromAddress() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!token || location.hash.startsWith("#/")) return;
  history.replaceState(null, "", "#/overview");
  keepToken(token);
}

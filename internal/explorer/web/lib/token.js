// GraphiQL bundles this file, so there is one token to replace or forget.
// Local storage lets a link open signed in, in a new tab too.
const key = "spangraph.token";

export const currentToken = () => localStorage.getItem(key);

/**
 * Keeps a token unless the server refuses it, so that a bad link in one tab does not sign the others out.
 * @param {string} token
 * @returns {Promise<string>} Why it was not kept, or nothing.
 */
export async function adoptToken(token) {
  if (!/^[\w.-]+$/.test(token)) return "this is not a token";
  const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
  try {
    const response = await fetch("graphql", {
      method: "POST",
      headers,
      body: JSON.stringify({ query: "{ viewer { subject } }" }),
    });
    const { errors } = await response.json();
    if (errors?.length) return errors[0].message;
  } catch {
    return "the server cannot be reached";
  }
  localStorage.setItem(key, token);
  return "";
}

/** Also forgets GraphiQL's queries and history, which can hold ids, search texts and pasted tokens. */
export function forgetToken() {
  for (const name of Object.keys(localStorage)) {
    if (name === key || name.startsWith("graphiql:")) localStorage.removeItem(name);
  }
}

/** Moves the token of a sign-in link, /#token=..., out of the address and the tab's history. */
export function takeTokenFromAddress() {
  const token = location.hash.startsWith("#/") ? null : new URLSearchParams(location.hash.slice(1)).get("token");
  if (token) history.replaceState(null, "", "#/overview");
  return token;
}

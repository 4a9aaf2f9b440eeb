import { h } from "../lib/dom.js";
import { sentence } from "../lib/format.js";
import { field } from "../ui/controls.js";
import { brand } from "../ui/shell.js";

/**
 * @param {string} refusal Why the last token was refused, if it was.
 * @param {(token: string) => void} submitted
 */
export function signIn(refusal, submitted) {
  const input = h("input", {
    type: "password",
    name: "token",
    required: true,
    autocomplete: "off",
    placeholder: "eyJhbGciOi…",
    pattern: String.raw`\s*(Bearer )?[\w\-]+\.[\w\-]+\.[\w\-]*\s*`,
    title: "A JSON Web Token: three parts with dots between them.",
  });
  /** @param {SubmitEvent} event */
  function onsubmit(event) {
    event.preventDefault();
    submitted(input.value.trim().replace(/^Bearer /, ""));
  }
  return h(
    "main.sign-in",
    h(
      "form.card",
      { onsubmit },
      brand(),
      h("h1", "Sign in with a token"),
      refusal && h("p.notice.bad", { role: "alert" }, sentence(refusal)),
      field("Token", input),
      h("button.button.primary", "Sign in"),
      h(
        "p.faint",
        "Open the link that ",
        h("code", "spangraph dev"),
        " prints, or get a token from your identity provider or from ",
        h("code", "spangraph token"),
        ". It stays in this browser until you sign out.",
      ),
    ),
  );
}

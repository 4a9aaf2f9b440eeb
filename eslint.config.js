import js from "@eslint/js";
import globals from "globals";

const markupSinks = ["innerHTML", "outerHTML", "insertAdjacentHTML", "setHTMLUnsafe"];

export default [
  { ignores: ["internal/explorer/web/third-party"] },
  js.configs.recommended,
  {
    rules: {
      eqeqeq: "error",
      "prefer-const": "error",
      "no-restricted-properties": ["error", ...markupSinks.map((property) => ({ property, message: "Make elements with h()." }))],
    },
  },
  { files: ["internal/explorer/web/**", "internal/server/graphiql/source/main.js"], languageOptions: { globals: globals.browser } },
  // Tests also hold functions that run in the page.
  { files: ["test/browser/**"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];

import { h } from "../lib/dom.js";
import { minute } from "../lib/format.js";
import { go, linkTo } from "../lib/route.js";
import { switchTheme } from "../lib/theme.js";
import { field, iconButton, select } from "./controls.js";
import { icon } from "./icons.js";

const sections = /** @type {const} */ ([
  ["overview", "Overview", "overview"],
  ["traces", "Traces", "traces"],
  ["conversations", "Conversations", "conversations"],
  ["agents", "Agents", "AGENT"],
  ["models", "Models", "MODEL"],
  ["tools", "Tools", "TOOL"],
  ["users", "Users", "user"],
  ["compare", "Compare", "compare"],
]);

/** A new element would ask the server for the picture again, with each view. */
const logo = h("img", { src: "explorer/icon.svg", alt: "" });

export const brand = () => h("div.brand", logo, h("span", "spangraph"));

/** @param {{viewer: Api.Viewer, spaces: string[], space: string, section: string, signOut: () => void}} state */
export function sidebar({ viewer, spaces, space, section, signOut }) {
  const about = `Until ${minute(viewer.expiresAt)}, with ${viewer.scopes.join(", ")}`;
  return h(
    "aside.sidebar",
    brand(),
    field(
      "Space",
      select(
        "Space",
        spaces.map((id) => [id, id]),
        space,
        (id) => go(linkTo(section, { space: id })),
      ),
    ),
    h(
      "nav",
      { "aria-label": "Views" },
      sections.map(([view, label, picture]) =>
        h("a", { href: linkTo(view), "aria-current": view === section ? "page" : null }, icon(picture), h("span", label)),
      ),
      h("a", { href: "graphiql", target: "_blank" }, icon("code"), h("span", "GraphiQL")),
    ),
    h(
      "footer",
      h("div.viewer", { title: about }, h("span", "Signed in as"), h("b", viewer.subject)),
      iconButton("theme", "Switch theme", switchTheme),
      iconButton("leave", "Sign out", signOut),
    ),
  );
}

// Signs in, and shows the view that the address names.
import { request } from "./lib/api.js";
import { fill, h, latestOnly } from "./lib/dom.js";
import { currentRoute, linkTo, remember } from "./lib/route.js";
import { followTheme } from "./lib/theme.js";
import { currentToken, forgetToken, keepToken, takeTokenFromAddress } from "./lib/token.js";
import { button } from "./ui/controls.js";
import { sidebar } from "./ui/shell.js";
import { empty, failure, loading } from "./ui/states.js";
import { compare } from "./views/compare/compare.js";
import { conversations } from "./views/conversations/list.js";
import { conversation } from "./views/conversations/transcript.js";
import { overview } from "./views/overview/overview.js";
import { signIn } from "./views/sign-in.js";
import { trace } from "./views/trace/trace.js";
import { traces } from "./views/traces/traces.js";

/** @typedef {{title: string, section: string, show: (context: Context) => Child}} View */

/** @type {Map<string, View>} */
const views = new Map([
  ["overview", { title: "Overview", section: "overview", show: overview }],
  ["traces", { title: "Traces", section: "traces", show: traces }],
  ["trace", { title: "Trace", section: "traces", show: trace }],
  ["conversations", { title: "Conversations", section: "conversations", show: conversations }],
  ["conversation", { title: "Conversation", section: "conversations", show: conversation }],
  ["compare", { title: "Compare", section: "compare", show: compare }],
]);

/** @type {View} */
const notFound = {
  title: "Not found",
  section: "overview",
  show: () => empty("No such page", "Check the address.", h("a.button", { href: linkTo("overview") }, "Go to the overview")),
};

const sessionQuery = "query Session { viewer { subject spaces scopes expiresAt } spaces { id } }";

/** @type {{token: string, viewer: Api.Viewer, spaces: string[], firstSpace: string} | null} */
let session = null;
let shownView = "";
const nextView = latestOnly(new AbortController().signal);

/** @param {string} token @param {AbortSignal} signal */
async function openSession(token, signal) {
  /** @type {{viewer: Api.Viewer, spaces: {id: string}[]}} */
  const { viewer, spaces } = await request({ query: sessionQuery }, signal);
  const filled = spaces.map(({ id }) => id);
  const granted = viewer.spaces.filter((id) => id !== "*");
  const firstSpace = filled.includes("default") ? "default" : (filled[0] ?? granted[0] ?? "default");
  return { token, viewer, spaces: [...new Set([...filled, ...granted])].sort(), firstSpace };
}

function signOut(refusal = "") {
  nextView();
  forgetToken();
  session = null;
  document.title = "Sign in · spangraph";
  fill(
    document.body,
    signIn(refusal, (token) => {
      keepToken(token);
      void render();
    }),
  );
  document.querySelector("input")?.focus();
}

async function render() {
  const signal = nextView();
  takeTokenFromAddress();
  const token = currentToken();
  if (!token) return signOut();
  if (session?.token !== token) {
    fill(document.body, h("main", loading()));
    try {
      session = await openSession(token, signal);
    } catch (error) {
      if (signal.aborted) return;
      const state = failure(error, render);
      state.append(button("leave", "Use another token", () => signOut()));
      return fill(document.body, h("main", state));
    }
  }

  const { viewer, spaces, firstSpace } = session;
  const space = currentRoute().params.get("space") ?? firstSpace;
  remember({ space }); // so that a copied address means the same to another token
  const { view, id, params } = currentRoute();
  const { title, section, show } = views.get(view) ?? notFound;
  const focused = view === shownView && document.activeElement?.getAttribute("name");
  const main = h("main", { tabindex: -1 }, show({ space, id, params, signal, can: (scope) => viewer.scopes.includes(scope) }));
  fill(document.body, sidebar({ viewer, spaces, space, section, signOut: () => signOut() }), main);
  document.title = `${title} · spangraph`;
  shownView = view;
  // A control that changed the address keeps the focus, although it has been made anew.
  ((focused && document.getElementsByName(focused)[0]) || main).focus();
}

/** @param {KeyboardEvent} event */
function focusSearch(event) {
  if (event.key !== "/" || event.target instanceof HTMLInputElement) return;
  event.preventDefault();
  /** @type {HTMLElement | null} */ (document.querySelector("input[type=search]"))?.focus();
}

followTheme();
addEventListener("hashchange", render);
addEventListener("keydown", focusSearch);
addEventListener("unauthenticated", (event) => signOut(/** @type {CustomEvent<string>} */ (event).detail));
// Signing out in one tab clears the others.
addEventListener("storage", () => session && session.token !== currentToken() && render());
void render();

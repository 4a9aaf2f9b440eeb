// Signs in, and shows the view that the address names.
import { request } from "./lib/api.js";
import { fill, h, latestOnly } from "./lib/dom.js";
import { sentence } from "./lib/format.js";
import { enterPlace, forgetPlaces, leavePlace, placeToResume } from "./lib/place.js";
import { currentRoute, linkTo, remember } from "./lib/route.js";
import { followTheme } from "./lib/theme.js";
import { adoptToken, currentToken, forgetToken, takeTokenFromAddress } from "./lib/token.js";
import { button } from "./ui/controls.js";
import { sidebar } from "./ui/shell.js";
import { empty, failure, loading, notify, warningBar } from "./ui/states.js";
import { compare } from "./views/compare/compare.js";
import { conversations } from "./views/conversations/list.js";
import { conversation } from "./views/conversations/transcript.js";
import { diff } from "./views/diff/diff.js";
import { kinds } from "./views/entities/kinds.js";
import { entityPage } from "./views/entities/page.js";
import { entityTable } from "./views/entities/table.js";
import { insights } from "./views/overview/insights.js";
import { overview } from "./views/overview/overview.js";
import { why } from "./views/overview/why.js";
import { signIn } from "./views/sign-in.js";
import { trace } from "./views/trace/trace.js";
import { traces } from "./views/traces/traces.js";

/** @typedef {{title: string, section: string, show: (context: Context) => Child}} View */

/** @type {Map<string, View>} */
const views = new Map([
  ["overview", { title: "Overview", section: "overview", show: overview }],
  ["why", { title: "Why it changed", section: "overview", show: why }],
  ["insights", { title: "Insights", section: "overview", show: insights }],
  ["traces", { title: "Traces", section: "traces", show: traces }],
  ["trace", { title: "Trace", section: "traces", show: trace }],
  ["diff", { title: "Two traces", section: "traces", show: diff }],
  ["conversations", { title: "Conversations", section: "conversations", show: conversations }],
  ["conversation", { title: "Conversation", section: "conversations", show: conversation }],
  ["compare", { title: "Compare", section: "compare", show: compare }],
]);
for (const kind of kinds) {
  const section = `${kind.name}s`;
  views.set(section, { title: kind.title, section, show: entityTable(kind) });
  views.set(kind.name, { title: kind.title, section, show: entityPage(kind) });
}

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
  forgetPlaces();
  session = null;
  document.title = "Sign in · spangraph";
  fill(document.body, signIn(refusal, signInWith));
  document.querySelector("input")?.focus();
}

/** A refused token leaves the earlier one in place. @param {string} token */
async function signInWith(token) {
  const refusal = await adoptToken(token);
  if (refusal && !currentToken()) return signOut(refusal);
  if (refusal) notify(`The new token was refused, so the earlier one is still in use. ${sentence(refusal)}`);
  await render();
}

/** Settles the space, which is the token's own if the address names one that it lacks. @param {NonNullable<typeof session>} session */
function chooseSpace({ viewer, firstSpace }) {
  const { view, params } = currentRoute();
  const space = params.get("space") ?? firstSpace;
  if (viewer.spaces.includes("*") || viewer.spaces.includes(space) || space === firstSpace) {
    remember({ space }); // so that a copied address means the same to another token
    return space;
  }
  history.replaceState(null, "", linkTo((views.get(view) ?? notFound).section, { space: firstSpace }));
  notify(`Your token does not grant the space ${space}. This is ${firstSpace}.`);
  return firstSpace;
}

/** @param {unknown} [event] @returns {Promise<void>} */
async function render(event) {
  leavePlace(event instanceof HashChangeEvent ? new URL(event.oldURL).hash : location.hash);
  const signal = nextView();
  const offered = takeTokenFromAddress();
  if (offered) return signInWith(offered);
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

  const { viewer, spaces } = session;
  const space = chooseSpace(session);
  const { view, id, params } = currentRoute();
  const { title, section, show } = views.get(view) ?? notFound;
  const focused = view === shownView && document.activeElement?.getAttribute("name");
  /** @type {Context["can"]} */
  const can = (scope) => viewer.scopes.includes(scope);
  const context = { space, id, params, signal, can, subject: viewer.subject, resumed: Boolean(placeToResume()) };
  const main = h("main", { tabindex: -1 }, warningBar(signal), show(context));
  fill(document.body, sidebar({ viewer, spaces, space, section, signOut: () => signOut() }), main);
  document.title = `${title} · spangraph`;
  shownView = view;
  enterPlace({ view, space, main }, signal);
  // A control that changed the address keeps the focus, although it has been made anew.
  ((focused && document.getElementsByName(focused)[0]) || main).focus();
}

/** @param {KeyboardEvent} event */
function focusSearch(event) {
  if (event.key !== "/" || /** @type {Element} */ (event.target).matches("input, textarea")) return;
  event.preventDefault();
  /** @type {HTMLElement | null} */ (document.querySelector("input[type=search]"))?.focus();
}

followTheme();
addEventListener("hashchange", render);
addEventListener("keydown", focusSearch);
addEventListener("unauthenticated", (event) => signOut(/** @type {CustomEvent<string>} */ (event).detail));
// Signing in or out in one tab does so in the others.
addEventListener("storage", () => (session?.token ?? null) !== currentToken() && render());
void render();

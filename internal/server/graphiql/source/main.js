// The page's own code: it finds the token and the query, and hands them to GraphiQL.
import { createGraphiQLFetcher } from "@graphiql/toolkit";
import { GraphiQL } from "graphiql";
import "graphiql/graphiql.css";
import { createClient } from "graphql-ws";
import { h, render } from "preact";
import { adoptToken, currentToken, forgetToken } from "../../../explorer/web/lib/token.js";

const welcome = `# Ctrl-Enter runs the query, and Ctrl-Space completes a name.
{
  space {
    id
    traces(first: 5, range: {from: "now-7d"}) {
      nodes {
        name
        startTime
        durationMs
        usage { totalTokens }
        cost { usd }
      }
    }
  }
}
`;

// A fragment never reaches a server or its logs. Clearing it keeps the token out of copied links.
const fragment = new URLSearchParams(location.hash.slice(1));
history.replaceState(null, "", location.pathname);
addEventListener("hashchange", () => location.reload());
if (fragment.has("token")) await adoptToken(fragment.get("token"));
const token = currentToken();
if (!token) forgetToken(); // this tab may have stored its query while another signed out

// When another tab signs in or out, a reload drops the results and subscriptions of the old token.
const followToken = () => currentToken() !== token && location.reload();
addEventListener("storage", followToken);
addEventListener("pageshow", followToken);

// The token stays out of the Headers pane, whose text GraphiQL keeps in its history. The pane can override it.
const headers = token ? { Authorization: `Bearer ${token}` } : {};

const url = new URL("graphql", location.href).href;

/** @type {import("@graphiql/toolkit").Fetcher} Each subscription connects anew, with the headers as they are now. */
const fetcher = (params, options) =>
  createGraphiQLFetcher({
    url,
    headers,
    enableIncrementalDelivery: false,
    wsClient: createClient({ url: url.replace(/^http/, "ws"), connectionParams: { ...headers, ...options?.headers } }),
  })(params, options);

render(
  h(GraphiQL, {
    fetcher,
    defaultQuery: welcome,
    query: fragment.get("query") ?? undefined,
    variables: fragment.has("query") ? (fragment.get("variables") ?? "") : undefined,
    defaultHeaders: token ? undefined : '{"Authorization": "Bearer PASTE_A_TOKEN_HERE"}',
    defaultEditorToolsVisibility: token ? fragment.has("variables") : "headers",
    shouldPersistHeaders: false,
    storage: token ? undefined : null, // else a pasted token would stay in the history, with no signing out to clear it
  }),
  document.getElementById("graphiql"),
);

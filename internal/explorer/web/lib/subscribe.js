import { ApiError, dataOf, dataOfResponse, post } from "./api.js";
import { sleep } from "./dom.js";

const retryMs = { first: 1000, most: 15_000 };

/**
 * @typedef {object} Listener
 * @property {() => void} opened Events were missed before each call.
 * @property {(data: any) => void} next
 * @property {(error: unknown, retrying: boolean) => void} failed
 */

/**
 * Follows a subscription over server-sent events until the signal aborts. EventSource cannot send a token.
 * A hidden tab lets go of its connection, as a browser has only six for each HTTP/1.1 host.
 * @param {Operation} operation
 * @param {AbortSignal} signal
 * @param {Listener} listener
 */
export async function subscribe(operation, signal, listener) {
  let wait = retryMs.first;
  while (!signal.aborted) {
    if (document.hidden)
      await new Promise((shown) => document.addEventListener("visibilitychange", shown, { once: true, signal }));
    const visible = new AbortController();
    const connection = AbortSignal.any([signal, visible.signal]);
    document.addEventListener("visibilitychange", () => visible.abort(), { signal: connection });
    try {
      const response = await post(operation, "text/event-stream", connection);
      if (!response.ok || !response.body) await dataOfResponse(response);
      else {
        listener.opened();
        wait = retryMs.first;
        await readEvents(response.body, (text) => listener.next(dataOf(text)));
      }
      throw new ApiError("UNAVAILABLE", "the server ended the stream");
    } catch (error) {
      if (connection.aborted) continue;
      const refused = error instanceof ApiError && ["UNAUTHENTICATED", "FORBIDDEN", "BAD_USER_INPUT"].includes(error.code);
      listener.failed(error, !refused);
      if (refused) return;
    } finally {
      visible.abort();
    }
    await sleep(wait);
    wait = Math.min(wait * 2, retryMs.most);
  }
}

/**
 * The server puts each result on one line.
 * @param {NonNullable<Response["body"]>} body
 * @param {(text: string) => void} received
 */
async function readEvents(body, received) {
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const lines = (unfinished + chunk.value).split("\n");
    unfinished = lines.pop() ?? "";
    for (const line of lines) if (line.startsWith("data: ")) received(line.slice("data: ".length));
  }
}

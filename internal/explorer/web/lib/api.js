import { currentToken } from "./token.js";

/** A failure with one of the API's codes, such as FORBIDDEN. */
export class ApiError extends Error {
  /** @param {string} code @param {string} message */
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

/** @param {string} path @param {RequestInit & {headers?: Record<string, string>}} options */
async function call(path, options) {
  try {
    return await fetch(path, { ...options, headers: { ...options.headers, Authorization: `Bearer ${currentToken()}` } });
  } catch (error) {
    if (options.signal?.aborted) throw error;
    throw new ApiError("UNAVAILABLE", "the server cannot be reached");
  }
}

/** @param {Operation} operation @param {string} accept @param {AbortSignal} [signal] */
export function post(operation, accept, signal) {
  const headers = { "Content-Type": "application/json", Accept: accept };
  return call("graphql", { method: "POST", headers, body: JSON.stringify(operation), signal });
}

/** Every trace of a list as a CSV file. @param {{space: string, range?: Api.Range, filter?: Api.Filter}} list */
export async function exportTraces({ space, range, filter }) {
  const given = Object.entries({ of: "traces", format: "csv", space, ...range, filter: JSON.stringify(filter) });
  const response = await call(`export?${new URLSearchParams(given.filter(([, value]) => value))}`, {});
  if (!response.ok) await dataOfResponse(response);
  return response.blob();
}

/** @param {Operation} operation @param {AbortSignal} [signal] @returns {Promise<any>} */
export async function request(operation, signal) {
  return dataOfResponse(await post(operation, "application/json", signal));
}

/**
 * Gives a function that fetches a page of one of the space's lists. Only the first page is counted.
 * @param {Operation} operation Takes $after and $count.
 * @param {string} list
 * @param {boolean} counts False leaves the first uncounted too.
 * @returns {(after: string | null, signal: AbortSignal) => Promise<any>}
 */
export const pagesOf =
  ({ query, variables }, list, counts = true) =>
  async (after, signal) =>
    (await request({ query, variables: { ...variables, after, count: counts && !after } }, signal)).space[list];

/**
 * @param {Operation} operation As for pagesOf.
 * @param {string} list
 * @param {AbortSignal} signal
 * @returns {Promise<number>}
 */
export const countOf = async (operation, list, signal) => (await pagesOf(operation, list)(null, signal)).totalCount;

/**
 * @template T
 * @param {(after: string | null, signal: AbortSignal) => Promise<Api.Page<T>>} fetchPage
 * @param {AbortSignal} signal
 */
export async function allPages(fetchPage, signal) {
  const pages = [await fetchPage(null, signal)];
  for (let last = pages[0]; last.pageInfo.hasNextPage; pages.push(last)) last = await fetchPage(last.pageInfo.endCursor, signal);
  return pages.flatMap(({ nodes }) => nodes);
}

/** @param {Response} response */
export async function dataOfResponse(response) {
  if (!response.headers.get("Content-Type")?.includes("json")) {
    throw new ApiError("UNAVAILABLE", `the server answered with status ${response.status}`);
  }
  return dataOf(await response.text());
}

/**
 * Reads a result. Any error fails it whole, since a view with a part missing would show wrong totals.
 * A refused token is also announced on the window, as "unauthenticated", and so are "warnings".
 * @param {string} text
 */
export function dataOf(text) {
  const { data, errors, extensions } = parseJSON(text);
  if (extensions?.warnings) dispatchEvent(new CustomEvent("warnings", { detail: extensions.warnings }));
  if (!errors?.length) return data;
  const error = new ApiError(errors[0].extensions?.code ?? "INTERNAL", errors[0].message);
  if (error.code === "UNAUTHENTICATED") dispatchEvent(new CustomEvent("unauthenticated", { detail: error.message }));
  throw error;
}

/**
 * Keeps the digits of whole numbers that a double would round, such as the ids in a tool's arguments.
 * @param {string} text
 */
function parseJSON(text) {
  /** @type {(key: string, value: unknown, context?: {source: string}) => unknown} */
  const keepDigits = (_, value, context) =>
    Number.isInteger(value) && !Number.isSafeInteger(value) && context ? JSON.rawJSON?.(context.source) : value;
  return JSON.parse(text, /[[:,]\s*-?\d{16}/.test(text) ? keepDigits : undefined);
}

/** @param {Operation} operation */
export function graphiqlLink({ query, variables = {} }) {
  return `graphiql#${new URLSearchParams({ query, variables: JSON.stringify(variables, null, 2) })}`;
}

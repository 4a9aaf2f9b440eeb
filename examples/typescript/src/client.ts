import type { TypedDocumentNode } from "@graphql-typed-document-node/core";
import { print, type FormattedExecutionResult } from "graphql";
import { createClient } from "graphql-ws";
import WebSocket from "ws";

type Variables = Record<string, unknown>;

/** Runs generated documents, whose types give those of the variables and the result. */
export class Spangraph {
  constructor(
    private readonly url: string,
    private readonly token: string,
  ) {}

  async query<Data, V extends Variables>(document: TypedDocumentNode<Data, V>, variables: V): Promise<Data> {
    const response = await fetch(this.url, {
      method: "POST",
      headers: { Authorization: `Bearer ${this.token}`, "Content-Type": "application/json" },
      body: JSON.stringify({ query: print(document), variables }),
    });
    if (!response.headers.get("Content-Type")?.startsWith("application/json")) {
      throw new Error(`${this.url} answered ${response.status} without GraphQL`);
    }
    return dataOf((await response.json()) as FormattedExecutionResult<Data>);
  }

  /** Connects again when the socket drops. What happened in between is not sent. */
  async *subscribe<Data, V extends Variables>(document: TypedDocumentNode<Data, V>, variables: V): AsyncGenerator<Data> {
    const client = createClient({
      url: this.url.replace(/^http/, "ws"),
      webSocketImpl: WebSocket, // Node.js has its own from version 22 on
      connectionParams: { Authorization: `Bearer ${this.token}` },
      shouldRetry: () => true, // the default gives up on a server that is restarting
    });
    try {
      for await (const result of client.iterate<Data>({ query: print(document), variables })) {
        yield dataOf(result);
      }
    } catch (cause) {
      throw cause instanceof Error ? cause : new Error(`the subscription ended: ${reasonOf(cause)}`, { cause });
    } finally {
      await client.dispose();
    }
  }
}

/** Any error fails the whole result, so that a field that failed is never taken for an empty one. */
function dataOf<Data>({ data, errors }: FormattedExecutionResult<Data, unknown>): Data {
  if (errors || !data) {
    throw new Error(errors?.map((error) => error.message).join("; "));
  }
  return data;
}

/** graphql-ws throws a list of GraphQL errors, or the socket's close or error event. */
function reasonOf(cause: unknown): string {
  const events = [cause].flat() as { message?: string; reason?: string }[];
  return events.map((event) => event.message || event.reason || "the connection was lost").join("; ");
}

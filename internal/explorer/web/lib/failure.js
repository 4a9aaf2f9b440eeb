// Why a span failed. Emitters put the message in one of several places, and often only a class in the others.
import { text } from "./format.js";

/** @param {Api.Failure} span */
const exceptionsOf = ({ events }) => events.map(({ attributes }) => attributes).filter((values) => values["exception.message"]);

/** @param {Api.Failure} span */
export const errorClass = (span) => span.errorType ?? text(exceptionsOf(span).at(-1)?.["exception.type"] ?? "Error");

/** Empty if the span has none that the token may read. @param {Api.Failure} span */
export function errorMessage(span) {
  const recorded = [
    exceptionsOf(span).at(-1)?.["exception.message"],
    span.statusMessage,
    span.errorMessage,
    span.failed?.toolResult,
  ];
  const messages = recorded.flatMap((value) => (value ? text(value).trim() : [])).filter((each) => each !== span.errorType);
  // One word, such as tool_error, is a class and not the message.
  return messages.find((each) => /\s/.test(each)) ?? messages[0] ?? "";
}

/** More than a line or two can show. */
const briefLength = 300;

/** @param {Api.Failure} span */
export function errorBrief(span) {
  const message = errorMessage(span) || errorClass(span);
  return message.length > briefLength ? `${message.slice(0, briefLength)}…` : message;
}

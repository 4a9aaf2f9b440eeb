import { request } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { button } from "./controls.js";
import { messageOf, notify, withheldReason } from "./states.js";

const formats = [
  { format: "OTLP_JSON", label: "JSON", suffix: ".otlp.json", about: "Download as OTLP JSON, which spangraph import reads" },
  { format: "EVALSET", label: "Evalset", suffix: ".evalset.json", about: "Download as an evalset, to replay as a test" },
];

/** @param {Context} context @param {"trace" | "conversation"} subject */
export function exportButtons({ space, id, can }, subject) {
  const query = `query Export($space: ID, $id: ID!, $format: ExportFormat!) {
    space(id: $space) { subject: ${subject}(${subject}Id: $id) { export(format: $format) } }
  }`;
  return formats.map(({ format, label, suffix, about }) => {
    const element = button("download", label, async () => {
      element.ariaBusy = "true";
      try {
        const found = (await request({ query, variables: { space, id, format } })).space.subject;
        if (found) download(`${subject}-${id}${suffix}`, JSON.stringify(found.export));
        else notify(`This space has no such ${subject}.`);
      } catch (error) {
        notify(`The export failed. ${messageOf(error)}`);
      }
      element.ariaBusy = null;
    });
    element.disabled = !can("content:read");
    element.title = element.disabled ? withheldReason : about;
    return element;
  });
}

/** @param {string} name @param {string} text */
function download(name, text) {
  const href = URL.createObjectURL(new Blob([text, "\n"], { type: "application/json" }));
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

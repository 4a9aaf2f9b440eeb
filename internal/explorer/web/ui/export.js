import { request } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { button } from "./controls.js";
import { attempt, withheldReason } from "./states.js";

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
    const element = downloadButton(label, `${subject}-${id}${suffix}`, async () => {
      const found = (await request({ query, variables: { space, id, format } })).space.subject;
      if (!found) throw new Error(`this space has no such ${subject}`);
      return new Blob([JSON.stringify(found.export), "\n"], { type: "application/json" });
    });
    element.disabled = !can("content:read");
    element.title = element.disabled ? withheldReason : about;
    return element;
  });
}

/** @param {Context} context @param {string} table @param {() => Promise<Blob>} make */
export function csvButton({ space }, table, make) {
  const element = downloadButton("CSV", `${table}-${space}.csv`, make);
  element.title = "Download every row as CSV";
  return element;
}

/** @param {string} label @param {string} name @param {() => Promise<Blob>} make */
function downloadButton(label, name, make) {
  const element = button("download", label, async () => {
    element.ariaBusy = "true";
    await attempt("The export failed.", async () => {
      const href = URL.createObjectURL(await make());
      h("a", { href, download: name }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
    });
    element.ariaBusy = null;
  });
  return element;
}

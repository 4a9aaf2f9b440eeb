/** @typedef {string | number | null | undefined} Cell */

/** Where the list separator is a semicolon, a spreadsheet starts a new cell after one, and then at line ends too. */
const formulaStart = /(^|[;\t\r\n])(?=[\s"\0]*[-=+@＝＋－＠])/g;

/** An unknown value is an empty cell. An apostrophe keeps text from being taken for a formula. @param {Cell} value */
const cell = (value) =>
  typeof value === "string" ? `"${value.replace(formulaStart, "$1'").replaceAll('"', '""')}"` : (value ?? "");

/**
 * The mark at the start keeps Excel from taking UTF-8 for a local code page.
 * @param {Record<string, Cell>[]} records All with the same keys, which name the columns.
 */
export function csv(records) {
  const lines = [Object.keys(records[0] ?? {}), ...records.map(Object.values)].map(
    (values) => `${values.map(cell).join(",")}\r\n`,
  );
  return new Blob(["\uFEFF", ...lines], { type: "text/csv;charset=utf-8" });
}

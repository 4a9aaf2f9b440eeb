// Bundles GraphiQL with Preact in place of React and without its fonts, and gathers the licences of
// all that goes in. GraphiQL 3 is a fraction of the size of later ones, which bring the Monaco editor.
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import { build } from "esbuild";

/**
 * Leaves a file that has the same text, since versions of Node compress it differently.
 * @param {string} name
 * @param {string} text
 */
function save(name, text) {
  const path = `../assets/${name}.gz`;
  if (!existsSync(path) || gunzipSync(readFileSync(path)).toString() !== text) writeFileSync(path, gzipSync(text, { level: 9 }));
}

const { outputFiles, metafile } = await build({
  entryPoints: { bundle: "main.js" },
  outdir: ".",
  write: false,
  metafile: true,
  bundle: true,
  minify: true,
  format: "esm",
  legalComments: "none",
  banner: { js: "/*! GraphiQL and its parts; authors and licences: LICENSES.txt */" },
  define: { "process.env.NODE_ENV": '"production"', "globalThis.process": "true" },
  alias: { react: "preact/compat", "react-dom": "preact/compat" },
});
for (const file of outputFiles) save(basename(file.path), file.text.replace(/@font-face\{[^}]*\}/g, ""));

const folders = Object.keys(metafile.inputs).flatMap((input) => input.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []);
const notices = [...new Set(folders)].sort().map((folder) => {
  const { name, version, license } = JSON.parse(readFileSync(`${folder}/package.json`, "utf8"));
  const file = readdirSync(folder).find((entry) => /^licen[sc]e/i.test(entry));
  return `${name} ${version} (${license})\n\n${file ? readFileSync(`${folder}/${file}`, "utf8") : ""}`;
});
save("LICENSES.txt", notices.join(`\n${"-".repeat(78)}\n\n`));

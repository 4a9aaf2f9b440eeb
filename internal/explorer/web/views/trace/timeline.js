import { extent, h } from "../../lib/dom.js";
import { duration, tick } from "../../lib/format.js";

/**
 * Places spans on one scale. It covers all of them, as a span may outlast the root or start before it.
 * @param {Api.SpanRow[]} spans
 */
export function timeline(spans) {
  const start = spans.reduce((least, span) => Math.min(least, span.offsetMs), 0);
  const length = spans.reduce((most, span) => Math.max(most, span.offsetMs + span.durationMs), 0) - start;

  /** @param {{offsetMs: number, durationMs: number}} stretch */
  const place = ({ offsetMs, durationMs }) => ({ left: extent((offsetMs - start) / length), width: extent(durationMs / length) });

  return {
    axis() {
      const magnitude = 10 ** Math.floor(Math.log10(length / 5));
      const step = ([1, 2, 5].find((factor) => factor * magnitude >= length / 5) ?? 10) * magnitude;
      const ticks = [0, 1, 2, 3, 4].map((i) => i * step).filter((ms) => ms - start < length * 0.88);
      return h(
        "div.axis",
        ticks.map((ms) => h("span", { style: { left: extent((ms - start) / length) } }, ms === 0 ? "0" : tick(duration(ms)))),
        h("span.end", duration(start + length)),
      );
    },
    /** @param {import("./outline.js").Item} item */
    bar({ span, critical }) {
      return h(
        "div.track",
        h("i.bar", { style: place(span) }),
        merged(critical, length / 500).map((stretch) => h("i.critical", { style: place(stretch) })),
      );
    },
  };
}

/**
 * Joins stretches less than a pixel or so apart, since a root can have thousands.
 * @param {Api.Trace["criticalPath"]} steps
 * @param {number} gapMs
 */
function merged(steps, gapMs) {
  /** @type {{offsetMs: number, durationMs: number}[]} */
  const stretches = [];
  for (const { offsetMs, durationMs } of steps) {
    const last = stretches.at(-1);
    // Lengths add up, so that a stretch never claims the time of the children between its parts.
    if (last && offsetMs - last.offsetMs - last.durationMs < gapMs) last.durationMs += durationMs;
    else stretches.push({ offsetMs, durationMs });
  }
  return stretches;
}

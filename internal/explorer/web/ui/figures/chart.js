import { fill, h, onFirstSight, onResize } from "../../lib/dom.js";
import * as format from "../../lib/format.js";
import { between, dayMs, hourMs, minuteMs } from "../../lib/range.js";
import { change, go, linkTo, linkToCounted } from "../../lib/route.js";
import uPlot from "../../third-party/uplot.js";
import { bucketsOf } from "./series.js";

/** @import { Series } from "./series.js" */

/**
 * @typedef {object} Chart
 * @property {string} title
 * @property {Api.Metrics} metrics
 * @property {Series[]} series
 * @property {(value: number | null) => string} style
 * @property {boolean} [lines] Lines in place of stacked bars, for what does not add up.
 * @property {Changes} [filter] Chooses the traces of the whole chart.
 * @property {(bucket: number) => string} [remark]
 */

const leastDragPx = 6;
const tooltipGapPx = 12;
const maxPoints = 30;

/**
 * A chart over time. A click or Enter opens the traces of a bucket, and a drag narrows the time range.
 * @param {Chart} chart
 * @param {AbortSignal} signal
 */
export function timeChart(chart, signal) {
  const { title, metrics, series, style, lines, filter, remark } = chart;
  // A mean of 0 is a point on a line, but a bar of 0 is nothing.
  const isDrawn = (/** @type {number | null} */ value) => (lines ? value !== null : Boolean(value));
  if (!series.some(({ values }) => values.some(isDrawn))) return h("p.chart-empty", "Nothing to chart in this range");
  const buckets = bucketsOf(metrics);
  const heights = lines ? series.map(({ values }) => values) : stacked(series);
  const swatches = series.map(swatch);
  const tooltip = h("div.tooltip", { hidden: true, role: "status" });
  const label = `${title}. Arrow keys choose a time, and Enter opens its traces.`;
  const area = h("div.chart", { tabindex: 0, role: "group", "aria-label": label, onkeydown, onblur: () => point(-1) });
  /** @type {uPlot | undefined} */
  let plot;

  /** The bucket under the cursor, and the series there if any. @param {uPlot} u */
  function pointedAt(u) {
    const { idx, top = -1 } = u.cursor;
    if (idx === null || idx === undefined) return null;
    const value = u.posToVal(top, "y");
    const distances = heights.map((values) => Math.abs((values[idx] ?? Infinity) - value));
    const index = lines ? distances.indexOf(Math.min(...distances)) : heights.findIndex((tops) => value <= (tops[idx] ?? 0));
    return { bucket: idx, series: top > 0 && isDrawn(series[index]?.values[idx] ?? null) ? series[index] : null };
  }

  /** @param {uPlot} u */
  function describe(u) {
    const at = pointedAt(u);
    tooltip.hidden = !at;
    if (!at) return;
    const rows = series
      .filter(({ values }) => isDrawn(values[at.bucket]))
      .map((each) =>
        h(each === at.series ? "li.pointed" : "li", swatch(each), h("span", each.label), h("b", style(each.values[at.bucket]))),
      );
    const { start, end } = buckets[at.bucket];
    const note = remark?.(at.bucket) || (rows.length === 0 && "Nothing here");
    fill(
      tooltip,
      h("p", `${format.minute(start)} – ${end - start < 8e7 ? format.clock(end) : format.minute(end)}`),
      h("ul", rows),
      note && h("p", note),
    );
    const [cursor, width] = [u.cursor.left ?? 0, tooltip.offsetWidth];
    const beside = cursor > u.over.clientWidth / 2 ? cursor - width - tooltipGapPx : cursor + tooltipGapPx;
    tooltip.style.left = `${Math.max(Math.min(beside, u.over.clientWidth - width), -u.over.offsetLeft)}px`;
  }

  function openTraces() {
    const at = plot && pointedAt(plot);
    if (!at) return;
    const { start, end } = buckets[at.bucket];
    const range = between(Math.max(start, Date.parse(metrics.from)), Math.min(end, Date.parse(metrics.to)));
    go(linkTo("traces", { ...range, ...filter, ...at.series?.filter }));
  }

  /** @param {number} bucket */
  const point = (bucket) => plot?.setCursor({ left: bucket < 0 ? -10 : plot.valToPos(plot.data[0][bucket], "x"), top: 0 });

  /** @param {KeyboardEvent} event */
  function onkeydown(event) {
    const [at, last] = [plot?.cursor.idx ?? buckets.length, buckets.length - 1];
    const next = { ArrowLeft: Math.max(at - 1, 0), ArrowRight: Math.min(at + 1, last), Home: 0, End: last, Escape: -1 }[
      event.key
    ];
    if (event.key === "Enter") openTraces();
    if (next === undefined) return;
    event.preventDefault();
    point(next);
  }

  function draw() {
    const times = buckets.map(({ start, end }) => (start + end) / 2);
    /** @type {uPlot.Options} */
    const options = {
      ...frame(area, chart),
      scales: { x: { range: [buckets[0].start, buckets[buckets.length - 1].end] }, y: { range: fromZero } },
      series: [
        {},
        ...swatches.map((each, i) => (lines ? line(each) : bars(each, heights[i - 1] ?? times.map(() => 0), heights[i]))),
      ],
      hooks: { setCursor: [describe], setSelect: [zoom] },
    };
    const u = new uPlot(options, [times, ...heights], area);
    u.over.append(tooltip);
    u.over.addEventListener("click", openTraces); // uPlot swallows the click that ends a drag
    addEventListener("themechange", () => u.redraw(), { signal });
    signal.addEventListener("abort", () => u.destroy());
    return u;
  }

  onFirstSight(area, signal, () => (plot = draw()));
  onResize(area, signal, () => plot?.setSize({ width: area.clientWidth, height: area.clientHeight }));
  const legend = series.map((each, i) =>
    h("a", { href: linkToCounted({ ...filter, ...each.filter }, metrics.to) }, swatches[i], each.label),
  );
  return [area, h("div.legend", legend)];
}

/** @param {Series} series */
const swatch = ({ color }) => h("i.swatch", { style: { background: color } });

/** The top of each series in a stack. @param {Series[]} series */
function stacked(series) {
  let tops = series[0].values.map(() => 0);
  return series.map(({ values }) => (tops = tops.map((top, i) => top + (values[i] ?? 0))));
}

/** uPlot's own steps of several days start anew with each month, which puts the 31st right beside the 1st. */
const tickSteps = [
  ...[1, 5, 10, 15, 30].map((minutes) => minutes * minuteMs),
  ...[1, 2, 3, 6, 12].map((hours) => hours * hourMs),
  ...[1, 2, 4, 7, 14, 30, 60, 90, 180, 365, 730, 1825, 3650, 36_500].map((days) => days * dayMs),
];

/** @param {number} time */
function timeTick(time) {
  if (time % 60_000 !== 0) return ""; // no bucket is shorter than a minute
  return format.clock(time) === "00:00" ? format.day(time) : format.clock(time);
}

/** @type {uPlot.Range.Function} */
const fromZero = (_, __, max) => [0, max * 1.08 || 1];

/** @param {uPlot} u */
function zoom(u) {
  const { left, width } = u.select;
  if (width >= leastDragPx) change({ ...between(u.posToVal(left, "x"), u.posToVal(left + width, "x")), at: null });
}

/** A canvas knows no CSS, so it takes its colours from elements. @param {HTMLElement} swatch */
const colorOf = (swatch) => () => getComputedStyle(swatch).backgroundColor;

/**
 * @param {HTMLElement} swatch
 * @param {Series["values"]} bottoms
 * @param {Series["values"]} tops
 * @returns {uPlot.Series}
 */
function bars(swatch, bottoms, tops) {
  const onScale = 1; // uPlot's unit for values, as against pixels
  const paths = uPlot.paths.bars?.({
    size: [0.76, 48],
    disp: { y0: { unit: onScale, values: () => bottoms }, y1: { unit: onScale, values: () => tops } },
  });
  return { fill: colorOf(swatch), width: 0, points: { show: false }, paths };
}

/** @param {HTMLElement} swatch @returns {uPlot.Series} */
function line(swatch) {
  const color = colorOf(swatch);
  /**
   * A line joins the buckets that have a value. Where they are few, each is marked.
   * @type {uPlot.Series.Points.Show}
   */
  const sparse = ({ data }, index) => [...data[index]].filter((value) => value !== null).length <= maxPoints;
  return { stroke: color, width: 1.25, spanGaps: true, points: { show: sparse, size: 5, fill: color } };
}

/** @param {HTMLElement} area @param {Chart} chart @returns {Omit<uPlot.Options, "series">} */
function frame(area, { style }) {
  const css = getComputedStyle(area);
  const axis = { stroke: () => css.color, font: `11px ${css.fontFamily}`, ticks: { show: false } };
  return {
    width: area.clientWidth,
    height: area.clientHeight,
    ms: 1,
    padding: [8, 16, 0, 0],
    legend: { show: false },
    cursor: { y: false, points: { show: false }, drag: { setScale: false, dist: leastDragPx } },
    axes: [
      {
        ...axis,
        size: 26,
        // A date of another year names it, and so needs more room.
        space: (_, __, first) => (format.day(first).includes(",") ? 104 : 72),
        incrs: tickSteps,
        grid: { show: false },
        values: (_, times) => times.map(timeTick),
      },
      {
        ...axis,
        size: 58,
        space: 36,
        grid: { stroke: () => css.borderColor, width: 1 },
        values: (_, values) => values.map((value) => (value === 0 ? "0" : format.tick(style(value)))),
      },
    ],
  };
}

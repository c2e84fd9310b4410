// The drawn map: its chart, markers, legend and cursors, and the point under the pointer.
import { findMinimum } from "./compositions.js";
import { CurveChart } from "./curve.js";
import { appendElement, clearElement, getElement } from "./dom.js";
import { REGIONS, drawLegend, drawMarker } from "./markers.js";
import { drawColorBar, getBandColor } from "./scales.js";
import { TriangleChart } from "./triangle.js";

const MARKER_HIT_RADIUS = 6;
const GRID_HIT_RADIUS = 12;
const EUTECTIC_OFFSET = 6;
const BATCH_OVERLAP_RADIUS = 8;
export const PIN_LETTERS = ["A", "B"];

export class MapFigure {
  /** The drawn markers, as {point, position}. */
  #hitTargets = [];

  /** Draw `map`, a `MapData`, replacing the previous figure. */
  constructor(map) {
    const { view, grid } = map;
    this.map = map;
    this.svg = clearElement("map");
    this.chart = map.isCurve ? new CurveChart(map) : new TriangleChart(map);
    this.legendNames = new Set([
      ...this.chart.draw(this.svg),
      ...REGIONS.filter(({ contains }) => grid.some(({ prediction }) => contains(prediction))).map(({ name }) => name),
    ]);

    // Eutectics lie under the marks, which they would hide. The user's melts come first in `marks`, and lie on top.
    const { eutectics = [], others = [] } = Object.groupBy(map.landmarks, ({ role }) =>
      role === "eutectic" ? "eutectics" : "others",
    );
    for (const landmark of eutectics) this.#drawPoint(landmark, landmark.role);
    for (const mark of map.marks.toReversed()) {
      for (const name of mark.markers) this.#drawPoint(mark, name);
    }
    others.sort((first, second) => (first.role === "batch") - (second.role === "batch"));
    for (const landmark of others) this.#drawPoint(landmark, landmark.role);
    this.cursors = appendElement(this.svg, "g");

    const legend = clearElement("legend");
    drawLegend(legend, view.legend, this.legendNames);
    if (this.svg.querySelector(".published[style]")) legend.append("A mark's colour is its measured value.");
    const colorBar = clearElement("color-bar");
    if (!map.isCurve && grid.some(({ prediction }) => prediction.value !== null)) drawColorBar(colorBar, view);
    getElement("omissions").textContent = view.omissions.join(" ");
  }

  #drawPoint(point, name) {
    // `markers` starts with the marker of the sample that `value` was measured on.
    const measuredValue = name === point.markers?.[0] ? point.value : null;
    for (const position of this.chart.getMarkerPositions(point, name, measuredValue)) {
      const marker = drawMarker(this.svg, name, position);
      Object.assign(marker.dataset, { marker: name, composition: point.composition });
      if (measuredValue && !point.isUserMelt && !this.map.isCurve)
        marker.style.fill = getBandColor(this.map.view.levels, measuredValue);
      if (name === "eutectic" && !this.map.isCurve) this.#moveOutsideEdge(marker, point, position);
      if (point.number) this.#drawBatchNumber(marker, point, position);
      this.#hitTargets.push({ point, position });
    }
    this.legendNames.add(name);
  }

  /** Make `marker` point at its `position` from outside the triangle, where no mark covers it. */
  #moveOutsideEdge(marker, point, [x, y]) {
    const angle = this.chart.getEdgeAngle(point);
    marker.setAttribute("transform", `translate(${x},${y}) rotate(${angle}) translate(0,${-EUTECTIC_OFFSET})`);
    const radians = (angle * Math.PI) / 180;
    const position = [x + EUTECTIC_OFFSET * Math.sin(radians), y - EUTECTIC_OFFSET * Math.cos(radians)];
    this.#hitTargets.push({ point, position });
  }

  /** Draw the number in `marker`. Over a user's melt or the peak, make `marker` hollow and draw the number beside it. */
  #drawBatchNumber(marker, point, [x, y]) {
    const isOverlapping = this.#hitTargets.some(
      ({ point: other, position }) =>
        (other.isUserMelt || other.role === "extreme") &&
        Math.hypot(position[0] - x, position[1] - y) <= BATCH_OVERLAP_RADIUS,
    );
    marker.classList.toggle("hollow", isOverlapping);
    const attributes = isOverlapping ? { class: "marker-label pin-label", x: 10, y: -10 } : { class: "marker-label" };
    appendElement(this.svg, "text", { ...attributes, transform: `translate(${x},${y})` }, point.number);
  }

  /** Draw the cursors of the `selected`, `hovered` and `pinned` points, except of those that are off the map. */
  drawCursors({ selected, hovered, pinned }) {
    this.cursors.replaceChildren();
    const drawCursor = (point, tag, attributes, text) => {
      if (!point || !this.map.containsAmounts(point.amounts)) return;
      appendElement(
        this.cursors,
        tag,
        { ...attributes, transform: `translate(${this.chart.getPosition(point)})` },
        text,
      );
    };
    pinned.forEach((point, index) => {
      drawCursor(point, "circle", { class: "outline", r: 6 });
      drawCursor(point, "text", { class: "pin-label", x: 12, y: -12 }, PIN_LETTERS[index]);
    });
    drawCursor(selected, "circle", { id: "selection-cursor", class: "outline", r: 10 });
    drawCursor(hovered, "circle", { id: "hover-cursor", class: "outline", r: 8 });
  }

  /** Return the marked alloy under a pointer event, else the nearest grid point, or null outside the map. */
  findPointAt({ clientX, clientY }) {
    const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(this.svg.getScreenCTM().inverse());
    const computeMarkerDistance = ({ position }) => Math.hypot(position[0] - x, position[1] - y);
    const target = findMinimum(this.#hitTargets.toReversed(), computeMarkerDistance);
    if (target && computeMarkerDistance(target) <= MARKER_HIT_RADIUS) return target.point;

    const computeGridDistance = (point) => this.chart.computeGridDistance(point, [x, y]);
    const gridPoint = findMinimum(this.map.grid, computeGridDistance);
    return computeGridDistance(gridPoint) <= GRID_HIT_RADIUS ? gridPoint : null;
  }
}

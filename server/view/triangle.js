// A map of three varied elements: a ternary diagram.
import { computeSum } from "./compositions.js";
import { appendElement } from "./dom.js";
import { REGIONS } from "./markers.js";
import { computeTicks, getBandColor } from "./scales.js";

const CORNERS = [
  [45, 326],
  [395, 326],
  [220, 23],
];

const interpolatePoints = (start, end, fraction) => start.map((value, axis) => value + fraction * (end[axis] - value));

export class TriangleChart {
  constructor(map) {
    this.map = map;
  }

  /** Return the position [x, y] of `point`. */
  getPosition({ amounts }) {
    const weights = this.map.computeBarycentric(amounts);
    return [0, 1].map((axis) => computeSum(weights.map((weight, corner) => weight * CORNERS[corner][axis])));
  }

  /** Return the positions at which a marker of `point` is drawn. */
  getMarkerPositions(point) {
    return [this.getPosition(point)];
  }

  /** Return the angle, in degrees, that turns a downward arrow to point from outside at the edge that has `point`. */
  getEdgeAngle({ amounts }) {
    const weights = this.map.computeBarycentric(amounts);
    return [60, -60, 180][weights.indexOf(Math.min(...weights))];
  }

  /** Return the distance from a grid point to a position [x, y], for hit testing. */
  computeGridDistance(point, [x, y]) {
    const [pointX, pointY] = this.getPosition(point);
    return Math.hypot(pointX - x, pointY - y);
  }

  /** Draw the prediction and the axes, and return the names of the legend entries that they need. */
  draw(svg) {
    const { grid, view } = this.map;
    appendElement(appendElement(svg, "clipPath", { id: "triangle" }), "polygon", { points: CORNERS.join(" ") });
    const cells = appendElement(svg, "g", { "clip-path": "url(#triangle)" });

    const pointsWithValue = grid.filter(({ prediction }) => prediction.value !== null);
    for (const [color, points] of Map.groupBy(pointsWithValue, ({ prediction }) =>
      getBandColor(view.levels, prediction.value),
    )) {
      appendElement(cells, "path", { d: this.#traceCells(points), style: `fill: ${color}` });
    }
    for (const { name, contains } of REGIONS) {
      appendElement(cells, "path", {
        d: this.#traceCells(grid.filter(({ prediction }) => contains(prediction))),
        class: name,
      });
    }
    this.#drawAxes(svg);
    return [];
  }

  /** Return the path of one hexagon per point. They overlap slightly, so that no seams show. */
  #traceCells(points) {
    const radius = (CORNERS[1][0] - CORNERS[0][0]) / this.map.view.steps / Math.sqrt(3) + 0.4;
    const angles = [0, 1, 2, 3, 4, 5].map((index) => (index * Math.PI) / 3);
    return points
      .map((point) => this.getPosition(point))
      .map(
        ([x, y]) =>
          `M${angles.map((angle) => [x + radius * Math.sin(angle), y + radius * Math.cos(angle)]).join(" ")}z`,
      )
      .join("");
  }

  /** Anticlockwise, each side is the axis of the element at whose corner it ends. */
  #drawAxes(svg) {
    const { view, span } = this.map;
    appendElement(svg, "polygon", { points: CORNERS.join(" "), class: "frame" });
    for (const [corner, angle] of [
      [1, 0],
      [2, 60],
      [0, -60],
    ]) {
      const [end, start, opposite] = [0, 1, 2].map((offset) => CORNERS.at(corner - offset));
      const low = view.lows[corner];
      for (const percent of computeTicks(low, low + span)) {
        const tickStart = interpolatePoints(start, end, (percent - low) / span);
        const extendTick = (length) => tickStart.map((value, axis) => value + length * (start[axis] - opposite[axis]));
        appendElement(svg, "path", {
          class: "gridline",
          d: `M${tickStart} ${interpolatePoints(opposite, end, (percent - low) / span)}`,
        });
        appendElement(svg, "path", { class: "frame", d: `M${tickStart} ${extendTick(0.015)}` });
        appendElement(svg, "text", { transform: `translate(${extendTick(0.048)})` }, percent);
      }
      const labelPosition = interpolatePoints(opposite, interpolatePoints(start, end, 0.5), angle ? 1.13 : 1.115);
      const label = angle ? `← at.% ${view.varied[corner]}` : `at.% ${view.varied[corner]} →`;
      appendElement(
        svg,
        "text",
        { class: "axis-label", transform: `translate(${labelPosition}) rotate(${angle})` },
        label,
      );
    }
  }
}

// The floor from above, with the robot facing up the page.

import { COLOURS, colourOf, freshPen, stroke } from "./canvas.js";

const SPAN_M = 6;
const TRAIL_POINTS = 300;

export class FloorMap {
  trail = [];

  constructor(canvas) {
    this.canvas = canvas;
  }

  show({ pose: [x, y, yaw], fov_deg, pan_rad, distance_m }, result) {
    const { pen, width, height } = freshPen(this.canvas);
    const scale = height / SPAN_M;
    const seen = (ahead, left) => [width / 2 - left * scale, height * 0.72 - ahead * scale];
    const [cos, sin] = [Math.cos(yaw), Math.sin(yaw)];
    const floor = (u, v) => seen((u - x) * cos + (v - y) * sin, (v - y) * cos - (u - x) * sin);
    const dot = (point, radius, colour) => {
      Object.assign(pen, { fillStyle: colour }).beginPath();
      pen.arc(...point, radius, 0, 2 * Math.PI);
      pen.fill();
    };

    const reach = 2 * SPAN_M;
    for (let step = -reach; step <= reach; step++) {
      const [u, v] = [Math.round(x) + step, Math.round(y) + step];
      stroke(pen, [floor(u, y - reach), floor(u, y + reach), null, floor(x - reach, v), floor(x + reach, v)], COLOURS.line);
    }
    const [facing, half] = [-Math.PI / 2 - pan_rad, (fov_deg * Math.PI) / 360];
    Object.assign(pen, { fillStyle: "#5ab0ff18" }).beginPath();
    pen.moveTo(...seen(0, 0));
    pen.arc(...seen(0, 0), reach * scale, facing - half, facing + half);
    pen.fill();
    Object.assign(pen, { strokeStyle: "#ffc80060" }).beginPath();
    pen.arc(...seen(0, 0), distance_m * scale, 0, 2 * Math.PI);
    pen.stroke();

    this.trail = [...this.trail.slice(-TRAIL_POINTS), [x, y]];
    stroke(pen, this.trail.map((point) => floor(...point)), COLOURS.robot, 2);
    stroke(pen, [seen(-0.12, 0.14), seen(0.2, 0), seen(-0.12, -0.14), seen(-0.12, 0.14)], COLOURS.robot, 2);
    for (const person of result?.people ?? []) {
      const [across, down] = seen(...person.position_m);
      dot([across, down], 0.18 * scale, colourOf(person, result));
      pen.fillText(person.name || person.id, across + 0.18 * scale + 4, down + 4);
    }
  }
}

// The camera's picture, with the mask, the regions and the people drawn on it.

import { colourOf } from "./canvas.js";

const SHARPNESS = 2;
const MASK_TINT = [40, 130, 255, 90];

export class View {
  result = null;

  constructor(canvas, showMask, showRegions) {
    Object.assign(this, { canvas, showMask, showRegions });
  }

  async show({ jpeg, mask, regions, ignored, result }) {
    const picture = Object.assign(new Image(), { src: `data:image/jpeg;base64,${jpeg}` });
    await picture.decode();
    const { canvas } = this;
    canvas.width = picture.width * SHARPNESS;
    canvas.height = picture.height * SHARPNESS;
    const pen = canvas.getContext("2d");
    pen.drawImage(picture, 0, 0, canvas.width, canvas.height);
    if (mask && this.showMask.checked) pen.drawImage(tinted(mask), 0, 0, canvas.width, canvas.height);

    const scale = canvas.width / result.info.width;
    const unit = 1 / this.#zoom();
    const rectangle = ({ x1, y1, x2, y2 }) => [x1, y1, x2 - x1, y2 - y1].map((each) => each * scale);
    pen.fillStyle = "#000a";
    for (const zone of ignored) pen.fillRect(...rectangle(zone));
    Object.assign(pen, { strokeStyle: "#fffc", lineWidth: unit }).setLineDash([4 * unit, 4 * unit]);
    for (const region of this.showRegions.checked ? regions : []) pen.strokeRect(...rectangle(region));
    pen.setLineDash([]);
    pen.font = `600 ${13 * unit}px system-ui, sans-serif`;
    for (const person of result.people) {
      const [x, y, width, height] = rectangle(person.box);
      const label = [person.name || person.id, person.id === result.target ? "target" : ""].join(" ").trim();
      const colour = colourOf(person, result);
      const top = Math.max(y - 18 * unit, 0);
      Object.assign(pen, { strokeStyle: colour, fillStyle: colour, lineWidth: 2 * unit });
      pen.strokeRect(x, y, width, height);
      pen.fillRect(x - unit, top, pen.measureText(label).width + 10 * unit, 18 * unit);
      pen.fillStyle = "#000";
      pen.fillText(label, x + 4 * unit, top + 13.5 * unit);
    }
    this.result = result;
  }

  /** The person under the pointer. Where boxes overlap it is the smallest, which is hardest to hit. */
  personAt({ offsetX, offsetY }) {
    if (!this.result) return undefined;
    const { clientWidth, clientHeight, width } = this.canvas;
    const { info, people } = this.result;
    const scale = info.width / width / this.#zoom();
    const x = info.width / 2 + (offsetX - clientWidth / 2) * scale;
    const y = info.height / 2 + (offsetY - clientHeight / 2) * scale;
    const area = ({ box }) => (box.x2 - box.x1) * (box.y2 - box.y1);
    return people
      .filter(({ box }) => box.x1 <= x && x <= box.x2 && box.y1 <= y && y <= box.y2)
      .sort((first, second) => area(first) - area(second))[0];
  }

  /** CSS pixels for each of the canvas's own. */
  #zoom() {
    const { clientWidth, clientHeight, width, height } = this.canvas;
    return Math.min(clientWidth / width, clientHeight / height);
  }
}

function tinted({ width, height, data }) {
  const bytes = atob(data);
  const cells = new ImageData(width, height);
  for (let i = 0; i < width * height; i++) {
    if (bytes.charCodeAt(i >> 3) & (128 >> i % 8)) cells.data.set(MASK_TINT, 4 * i);
  }
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  canvas.getContext("2d").putImageData(cells, 0, 0);
  return canvas;
}

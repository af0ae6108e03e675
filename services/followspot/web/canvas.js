// What the page's drawings share.

export const COLOURS = {
  person: "#3cdc78", target: "#ffc800", robot: "#5ab0ff", line: "#39414d", dim: "#9aa5b4",
};

/** Clears the canvas and gives it the screen's own resolution. The pen then draws in CSS pixels. */
export function freshPen(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "11px system-ui, sans-serif";
  return { pen, width, height };
}

/** Joins the points, leaving a gap at each null. */
export function stroke(pen, points, colour, width = 1) {
  Object.assign(pen, { strokeStyle: colour, lineWidth: width }).beginPath();
  points.forEach((point, i) => point && (points[i - 1] ? pen.lineTo(...point) : pen.moveTo(...point)));
  pen.stroke();
}

export const colourOf = (person, result) => (person.id === result.target ? COLOURS.target : COLOURS.person);

// Connects the page's parts to the control service's feed.

import { holdToDrive, send } from "./orders.js";
import { FloorMap } from "./map.js";
import { Plot } from "./plot.js";
import { View } from "./view.js";

const STALE_MS = 1000;
const RECONNECT_MS = 3000;
const byId = (id) => document.getElementById(id);

const view = new View(byId("view"), byId("show-mask"), byId("show-regions"));
const map = new FloorMap(byId("map"));
const plots = {
  error: new Plot(byId("error"), -20, 20),
  wheels: new Plot(byId("wheels"), 0, 10),
  fps: new Plot(byId("fps"), 0, 10),
  latency: new Plot(byId("latency"), 0, 40),
};
let feed, latest;
let openedMs = 0, updatedMs = -Infinity, viewedMs = -Infinity;

// A page that nobody is looking at hangs up, so that the boards make no previews for it.
function connect() {
  feed?.close();
  if (document.hidden) return;
  openedMs = performance.now();
  feed = new EventSource(`v1/live?${new URLSearchParams({ camera: byId("cameras").value })}`);
  feed.addEventListener("update", (event) => show(JSON.parse(event.data)));
}

function show(update) {
  const { robot } = update;
  const steers = update.camera === update.robot_camera;
  const camera = update.cameras?.find((each) => each.name === update.camera);
  latest = update;
  updatedMs = performance.now();
  if (update.view) {
    viewedMs = updatedMs;
    view.show(update.view);
  }
  byId("state").className = robot.state;
  byId("state").textContent = robot.by_hand ? "driving" : robot.state;
  byId("reason").textContent = [
    robot.range_m !== null && `at ${robot.range_m.toFixed(2)} m`,
    robot.reason,
    robot.simulated && "simulated",
  ].filter(Boolean).join(" · ");
  byId("choices").hidden = !steers;
  map.show(update, steers && updatedMs - viewedMs < STALE_MS ? view.result : null);
  plots.error.add([robot.range_m === null ? null : (robot.range_m - update.distance_m) * 100]);
  plots.wheels.add(update.wheels_rad_s);
  plots.fps.add([camera?.fps ?? null]);
  plots.latency.add([update.latency_s === null || !camera?.fps ? null : update.latency_s * 1000]);
  showHealth(update, camera);
  showCameras(update);
  showStaleness();
}

function showHealth({ cameras, board_problem, robot }, camera) {
  const flowing = camera?.age_s < 2;
  const rows = [
    ["Segmentation", flowing, flowing ? `${camera.fps.toFixed(0)} FPS` : cameras ? "no frames" : "unknown"],
    ["Detection", cameras, cameras ? "ready" : "not answering"],
    ["Control", true, "ready"],
    ["Robot", !board_problem, board_problem ?? (robot.battery_v ? `${robot.battery_v.toFixed(1)} V` : "ready")],
  ];
  const element = (tag, textContent, className = "") =>
    Object.assign(document.createElement(tag), { textContent, className });
  byId("health").replaceChildren(
    ...rows.flatMap(([name, well, text]) => [element("dt", name, well ? "" : "ill"), element("dd", text)]),
  );
}

function showCameras({ cameras, camera }) {
  const select = byId("cameras");
  for (const name of [camera, ...(cameras ?? []).map((each) => each.name)]) {
    if (![...select.options].some((option) => option.value === name)) select.add(new Option(name, name));
  }
  select.hidden = select.length < 2;
}

const isStale = (sinceMs) => performance.now() - sinceMs > STALE_MS;

function showStaleness() {
  const lost = isStale(updatedMs);
  document.body.classList.toggle("stale", lost);
  if (lost && latest) {
    byId("state").textContent = "stale";
    byId("reason").textContent = "no word from the control service";
  }
  const seconds = ((performance.now() - viewedMs) / 1000).toFixed(0);
  if (view.result) byId("stale").textContent = `Stale: this picture is ${seconds} s old`;
  byId("stale").hidden = !isStale(viewedMs);
  byId("arm").disabled = lost || latest.robot.armed;
  for (const button of byId("pad").children) button.disabled = lost || !latest.robot.armed;
  if (performance.now() - Math.max(updatedMs, openedMs) > RECONNECT_MS) connect();
}

const letGo = holdToDrive(byId("pad"), () => latest.robot.clock_s);

function stop() {
  letGo();
  send("POST", "v1/stop", undefined, "The stop may not have reached the robot");
}

// The stop acts as a finger lands. The space bar must never press whichever button has the focus.
byId("stop").addEventListener("pointerdown", stop);
byId("stop").addEventListener("click", stop);
for (const type of ["keydown", "keyup"]) {
  addEventListener(type, (event) => {
    if (event.code !== "Space") return;
    event.preventDefault();
    if (type === "keydown") stop();
  }, { capture: true });
}
byId("arm").addEventListener("click", () => send("POST", "v1/arm", undefined, "Not armed"));

const follow = (rule) => send("PUT", "v1/target", { follow: rule }, "The target was not changed");
for (const button of document.querySelectorAll("[data-follow]")) {
  button.addEventListener("click", () => follow(button.dataset.follow));
}
byId("view").addEventListener("click", (event) => {
  const person = view.personAt(event);
  if (person && view.result.camera === latest.robot_camera) follow(`id:${person.id}`);
});

byId("cameras").addEventListener("change", connect);
document.addEventListener("visibilitychange", connect);
setInterval(showStaleness, 250);
connect();

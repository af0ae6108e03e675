// Sends the user's orders to the control service.

const TIMEOUT_MS = 2000;
const NOTICE_MS = 6000;
const DRIVE_PERIOD_MS = 80;
let noticeTimer;

/** Returns whether the order was obeyed. If not, it tells the user `failure`, and why. */
export async function send(method, route, body, failure) {
  let cause = "the control service is not answering";
  try {
    const reply = await fetch(route, {
      method,
      headers: body ? { "content-type": "application/json" } : {},
      body: JSON.stringify(body),
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    if (reply.ok) return true;
    cause = (await reply.json()).detail;
  } catch {
    // The cause above stands.
  }
  const notice = Object.assign(document.getElementById("notice"), {
    textContent: `${failure}: ${cause}`,
    hidden: false,
  });
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => (notice.hidden = true), NOTICE_MS);
  return false;
}

/**
 * Repeats a drive request for as long as one of the pad's buttons is held. Each request expires by
 * itself, so the robot also stops if this page dies. Returns a function that lets go.
 */
export function holdToDrive(pad, robotClock) {
  let held = null;
  let sending = false;

  function letGo() {
    held?.classList.remove("held");
    held = null;
  }

  // One request at a time, so that none can overtake the one that stops.
  async function drive() {
    sending = true;
    while (held) {
      const { forward = 0, turn = 0 } = held.dataset;
      const order = { forward_m_s: +forward, turn_rad_s: +turn, seen_s: robotClock() };
      if (!(await send("POST", "v1/drive", order, "Not driving"))) letGo();
      else if (held) await new Promise((resolve) => setTimeout(resolve, DRIVE_PERIOD_MS));
      if (!held) await fetch("v1/drive", STAND_STILL).catch(() => {});
    }
    sending = false;
  }

  function hold(button) {
    letGo();
    held = button;
    held.classList.add("held");
    if (!sending) drive();
  }

  for (const button of pad.children) {
    button.addEventListener("pointerdown", (event) => event.button === 0 && !button.disabled && hold(button));
    button.addEventListener("keydown", (event) => event.key === "Enter" && !event.repeat && hold(button));
    button.addEventListener("pointerleave", letGo);
    button.addEventListener("contextmenu", (event) => event.preventDefault());
  }
  for (const type of ["pointerup", "pointercancel", "keyup", "blur", "pagehide"]) addEventListener(type, letGo);
  document.addEventListener("visibilitychange", letGo);
  return letGo;
}

const STAND_STILL = { method: "POST", headers: { "content-type": "application/json" }, body: "{}" };

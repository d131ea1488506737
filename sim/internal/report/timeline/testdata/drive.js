// Works the page as a person would, and leaves what it saw in an output element.
{
  const one = selector => document.querySelector(selector), count = selector => document.querySelectorAll(selector).length;
  const find = text => {
    one("#filter").value = text;
    one("#filter").dispatchEvent(new Event("input"));
  };
  const inspected = () => one("#inspector .chain li:last-child").textContent;
  const seen = {name: one("h1").textContent};

  find("updated note");
  seen.found = one("#found").textContent;
  seen.images = count("img");
  find("watch");
  seen.rows = count("#found .event");
  find("");

  one("#zoom-all").click();
  seen.elements = count("*");
  seen.crashes = count("#lanes .span.fault");

  // Zoom in on the start of the stretch in which the agent is down, and click on it.
  const crash = () => {
    const box = one("#lanes .span.fault").getBoundingClientRect();
    return {clientX: box.left, clientY: box.top + box.height / 2};
  };
  for (let i = 0; i < 6; i++) one("#viewport").dispatchEvent(new WheelEvent("wheel", {...crash(), ctrlKey: true, deltaY: -200}));
  one("#lanes").dispatchEvent(new MouseEvent("click", crash()));
  seen.clicked = inspected();
  document.dispatchEvent(new KeyboardEvent("keydown", {key: "c"}));
  seen.cause = inspected();

  document.body.appendChild(document.createElement("output")).textContent = JSON.stringify(seen);
}

// A finding's run: the swimlanes, the steps around the selected one, and its source.

/** The steps that are listed at a time, and the most that the swimlanes show at first. */
const LISTED = 11;
const FIRST_SPAN = 100;

class Timeline {
  constructor(lanes) {
    this.lanes = lanes;
    this.count = lanes.thread.length;
    this.swimlanes = new Swimlanes(lanes, (step) => this.select(step));
    this.source = new SourcePanel(6);
    this.list = html("div", { class: "panel steps" });
    this.position = html("span", { class: "dim grow position", "aria-live": "polite" });
    this.listedFrom = 0;
    /** What each key does. */
    this.keys = {
      ArrowLeft: (event) => this.select(this.selected - (event?.shiftKey ? 100 : 1)),
      ArrowRight: (event) => this.select(this.selected + (event?.shiftKey ? 100 : 1)),
      "[": () => this.select(this.sliceStart(Math.max(this.selected - 1, 0))),
      "]": () => this.select(this.sliceEnd(this.selected)),
      Home: () => this.select(0),
      End: () => this.select(this.count - 1),
      d: () => this.select(this.nextOf(lanes.decisive) ?? this.count - 1),
      s: () => this.select(this.nextOf(lanes.unusual) ?? this.selected),
      "+": () => this.swimlanes.zoom(0.5),
      "=": () => this.swimlanes.zoom(0.5),
      "-": () => this.swimlanes.zoom(2),
      0: () => this.swimlanes.look(0, this.count),
      u: () => this.source.unfold(),
    };
    this.element = html(
      "section",
      { class: "timeline" },
      this.toolbar(),
      this.swimlanes.canvas,
      this.legend(),
      html("div", { class: "pair" }, this.list, this.source.element),
    );
    this.swimlanes.look(0, FIRST_SPAN);
    this.select(lanes.decisive[0] ?? this.count - 1);
  }

  toolbar() {
    const button = ([key, text]) => html("button", { title: `Key: ${key}`, onclick: () => this.keys[key]() }, text);
    const buttons = [["[", "‹ Switch"], ["]", "Switch ›"], ["d", "Decisive"], ["+", "+"], ["-", "−"], ["0", "Whole run"]];
    if (this.lanes.unusual.length > 0) buttons.splice(3, 0, ["s", "Unusual"]);
    return html("div", { class: "row" }, this.position, buttons.map(button));
  }

  legend() {
    const { is_excerpt: isExcerpt, omitted, labels, unusual } = this.lanes;
    const entry = ([sign, colour, meaning]) => html("span", {}, html("b", { style: `color: var(${colour})` }, sign), meaning);
    const entries = [
      ["○", "--thread-1", "reads"], ["●", "--thread-1", "writes"], ["▪", "--thread-1", "other step"],
      ["▬", "--lock", "holds a lock"], ["‖", "--text", "pre-empted"], ["◎", "--bad", "decisive"],
    ];
    if (labels.some(([, mark]) => mark === "await" || mark === "suspend")) {
      entries.push(["◆", "--thread-1", "awaits"], ["◇┄", "--thread-1", "is suspended"]);
    }
    if (unusual.length > 0) entries.push(["□", "--doubt", "unusual: stale, spurious or delayed"]);
    return html(
      "div",
      { class: "row legend" },
      entries.map(entry),
      isExcerpt && html("span", {}, "Only the story's steps are here; replay with --html for all."),
      omitted > 0 && html("span", {}, `${counted(omitted, "earlier operation")} left out.`),
    );
  }

  sliceStart(step) {
    while (this.lanes.thread[step - 1] === this.lanes.thread[step]) step--;
    return step;
  }

  sliceEnd(step) {
    while (this.lanes.thread[step + 1] === this.lanes.thread[step]) step++;
    return step + 1;
  }

  /** The one of `steps` after the selected one, and after the last the first. */
  nextOf(steps) {
    return steps[(steps.indexOf(this.selected) + 1) % steps.length];
  }

  select(wanted) {
    const step = (this.selected = clamp(wanted, 0, this.count - 1));
    const { numbers, place } = this.lanes;
    const held = this.lanes.locks
      .filter(([, taken, released]) => taken <= step && (released ?? Infinity) > step)
      .map(([lock, taken]) => `${lock} by ${this.lanes.threads[this.lanes.thread[taken]]}`);
    const position = numbers ? `Step ${grouped(numbers[step])}` : `Step ${grouped(step + 1)} of ${grouped(this.count)}`;
    this.position.textContent = position + (held.length ? ` · held: ${shortened(held.join(", "), 70)}` : "");
    this.swimlanes.select(step);
    this.source.show(place[step]);
    // The list moves only as far as it must, to keep two steps on each side.
    const from = clamp(this.listedFrom, step + 3 - LISTED, step - 2);
    this.listedFrom = clamp(from, 0, Math.max(this.count - LISTED, 0));
    const steps = Array.from({ length: Math.min(LISTED, this.count) }, (_, row) => this.listedFrom + row);
    this.list.replaceChildren(...steps.flatMap((it) => [this.stepRow(it), ...this.preemptionRows(it + 1)]));
  }

  stepRow(step) {
    const { thread, label, place, numbers, decisive, unusual } = this.lanes;
    const row = this.row(grouped(numbers?.[step] ?? step + 1), thread[step], label[step], place[step]);
    row.classList.toggle("decisive", decisive.includes(step));
    row.classList.toggle("unusual", unusual.includes(step));
    row.classList.toggle("switch", step > this.listedFrom && thread[step - 1] !== thread[step]);
    return fill(row, { "aria-current": step === this.selected ? "step" : null, onclick: () => this.select(step) }, []);
  }

  /** The rows of the pre-emptions just before `step`. */
  preemptionRows(step) {
    const { preemptions } = this.lanes;
    const [from, to] = [step, step + 1].map((bound) => firstIndex(preemptions, ([before]) => before >= bound));
    return preemptions.slice(from, to).map(([, thread, label, place]) =>
      fill(this.row("‖", thread, label, place), { class: "step preemption", onclick: () => this.source.show(place) }, []),
    );
  }

  row(number, thread, label, place) {
    const [text] = this.lanes.labels[label];
    const digits = grouped(this.lanes.numbers?.at(-1) ?? this.count).length;
    return html(
      "div",
      { class: "step" },
      html("span", { class: "number", style: `width: ${digits}ch` }, number),
      threadName(this.lanes.threads[thread], thread, this.lanes),
      html("span", { class: "label clip", title: text }, text),
      html("span", { class: "mono dim clip", title: placeName(place) }, placeName(place).split("/").pop()),
    );
  }
}

// The overview, and the page of one test.

/** Each status with its word and tone, the most urgent first. */
const STATUSES = {
  findings: ["failed", "bad"],
  error: ["error", "bad"],
  inconclusive: ["inconclusive", "doubt"],
  clean: ["ok", "good"],
  skipped: ["skipped", "dim"],
};
const VERDICTS = {
  harmful: ["harmful", "bad"],
  harmless: ["harmless so far", "good"],
  unconfirmed: ["not confirmed", "dim"],
  unreached: ["never reached", "dim"],
  untried: ["not tried", "dim"],
};
/** The most places whose source is shown for a finding that has no timeline. */
const MOST_EXCERPTS = 6;

const urgency = (test) => Object.keys(STATUSES).indexOf(test.status);
const tests = report.tests.map((test, index) => ({ ...test, index })).sort((a, b) => urgency(a) - urgency(b));
const findings = tests.flatMap((test) => test.findings.map((finding, index) => ({ test, finding, index })));

const address = (test, finding = 0) => `#${test.index}/${finding}`;
const total = (of) => tests.reduce((sum, test) => sum + of(test), 0);
const headline = (finding) => finding.message.split("\n")[0];
const capitalised = (text) => text[0].toUpperCase() + text.slice(1);
const statusBadge = ({ status, verdict }) => badge(status === "error" ? status : verdict ?? STATUSES[status][0], STATUSES[status][1]);
const kindBadge = (finding) => badge(finding.kind, finding.warning ? "doubt" : "bad");
const card = (title, ...content) => html("section", { class: "card" }, html("h2", {}, title), ...content);
const section = (title, ...content) => html("section", {}, html("h3", {}, title), ...content);

function figures(...items) {
  const figure = ([value, name, tone]) => html("div", { class: "card dim" }, html("b", { "data-tone": tone, style: tone ? null : "color: var(--text)" }, value), name);
  return html("div", { class: "figures" }, items.map(figure));
}

function overview() {
  const errors = findings.filter(({ finding }) => !finding.warning).length;
  const findingCells = ({ test, finding, index }) => [
    kindBadge(finding),
    html("a", { href: address(test, index) }, shortened(headline(finding), 200)),
    test.name,
    html("code", {}, finding.participants.length > 0 && placeName(finding.participants[0].place)),
  ];
  const testCells = (test) => [
    statusBadge(test),
    [html("a", { href: address(test) }, test.name), test.reason && html("span", { class: "dim" }, ` ${shortened(test.reason, 120)}`)],
    html("span", { class: "dim" }, test.target),
    grouped(test.runs),
    grouped(test.coverage.at(-1)?.interleavings ?? 0),
    `${grouped(test.confirmed)} of ${grouped(test.predicted)}`,
    duration(test.seconds),
  ];
  return [
    html("h1", {}, "Overview"),
    figures(
      [grouped(errors), errors === 1 ? "finding" : "findings", errors ? "bad" : "good"],
      [grouped(tests.length), tests.length === 1 ? "test" : "tests"],
      [grouped(total((test) => test.runs)), "runs"],
      [grouped(total((test) => test.confirmed)), "candidates confirmed"],
      [duration(total((test) => test.seconds)), "of search"],
    ),
    report.warnings.length > 0 && card("Warnings", report.warnings.map((warning) => html("p", {}, warning))),
    findings.length > 0 && card("Findings", table(["Kind", "What happened", "Test", "Where"], findings, findingCells)),
    card("Tests", table(["Status", "Test", "Target", "#Runs", "#Interleavings", "#Confirmed", "#Time"], tests, testCells)),
  ];
}

/** The page of `test`, with its finding number `chosen` and that finding's `timeline`. */
function testPage(test, chosen, timeline) {
  const facts = [test.target, counted(test.runs, "run"), counted(test.steps, "step"), duration(test.seconds)];
  const tab = (finding, index) =>
    html("a", { href: address(test, index), "aria-current": index === chosen ? "true" : null }, `${index + 1}. ${finding.kind}`);
  return [
    html("div", { class: "row" }, html("h1", {}, test.name), statusBadge(test),
      html("span", { class: "dim" }, facts.filter(Boolean).join(" · "))),
    test.reason && html("p", {}, test.reason),
    test.terms.length > 0 && card("The search", test.terms.map((term) => html("p", { class: "term" }, `It ${term}.`))),
    test.findings.length > 1 && html("div", { class: "row tabs" }, test.findings.map(tab)),
    test.findings[chosen] && findingCard(test.findings[chosen], timeline),
    test.regressions.length > 0 && card("Saved failures",
      table(["File", "What came of it"], test.regressions, ([file, verdict]) => [html("code", {}, file), html("p", {}, verdict)])),
    test.coverage.length > 0 && card("New interleavings over runs",
      html("p", { class: "dim outlook" }, outlook(test.coverage)), test.runs > 1 && coveragePlot(test.coverage)),
    test.candidates.length > 0 && candidatesCard(test),
  ];
}

function findingCard(finding, timeline) {
  const details = finding.message.split("\n").slice(1).join("\n");
  const facts = [`Found in run ${grouped(finding.run)}`];
  if (finding.preemptions !== null) facts.push(`shown with ${counted(finding.preemptions, "pre-emption")}`);
  const participants = (list) =>
    table(["Thread", "Does", "Where"], list, ({ thread, label, place }) => [
      threadName(thread, finding.lanes?.threads.indexOf(thread) ?? 0),
      label,
      html("code", {}, framesOf(place).map(frameName).join(" → ")),
    ], 12);
  const excerpts = [...new Set(finding.participants.map((participant) => participant.place))].slice(0, MOST_EXCERPTS);
  return html(
    "article",
    { class: "card" },
    html("h2", {}, kindBadge(finding), " ", headline(finding)),
    details && html("pre", {}, details),
    html("p", { class: "dim" }, `${facts.join(", and ")}.`),
    finding.notes.map((note) => html("p", { class: "dim" }, html("b", {}, "note: "), note)),
    timeline?.element ?? html("div", { class: "pair" }, excerpts.map((place) => new SourcePanel(3).show(place).element)),
    html(
      "div",
      { class: "pair" },
      finding.lanes?.waits.length > 0 && section("Who waits for whom", waitGraph(finding.lanes)),
      finding.participants.length > 0 && section("Who takes part", participants(finding.participants)),
      finding.cause.length > 0 && section("The race that came first", participants(finding.cause)),
    ),
    finding.needs.map((need) => section(capitalised(need.title), participants(need.participants),
      need.advice.map((advice) => html("p", {}, html("b", {}, "help: "), advice)))),
    finding.fix && fixSection(finding.fix),
    section("Replay", html("pre", { style: "user-select: all" }, finding.replay)),
    finding.output && html("details", {}, html("summary", {}, "What the program printed"), html("pre", {}, finding.output)),
  );
}

function fixSection({ title, changes, evidence }) {
  const change = ([advice, place]) =>
    html("div", {}, html("p", { class: "fix" }, html("b", {}, "help: "), advice), new SourcePanel(1).show(place).element);
  return section(capitalised(title), html("div", { class: "pair" }, changes.map(change)), html("p", { class: "dim" }, `${capitalised(evidence)}.`));
}

function candidatesCard({ candidates, predicted, confirmed }) {
  const cells = ([kind, name, places, verdict, counts]) => [
    badge(...VERDICTS[verdict]),
    name ? `${kind} “${name}”` : kind,
    html("code", {}, places.map(placeName).join(", ")),
    ...counts.map(grouped),
  ];
  const listed = candidates.length < predicted ? ` The ${grouped(candidates.length)} most promising are listed.` : "";
  return card(
    "Candidates",
    html("p", { class: "dim" }, `${grouped(confirmed)} of ${grouped(predicted)} were made to happen.${listed}`),
    table(["Fate", "Shape", "Statements", "#Runs", "#Hits", "#Failures"], candidates, cells, 20),
  );
}

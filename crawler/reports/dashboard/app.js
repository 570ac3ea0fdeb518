// Fill the page, from the server or, in a report, from the data inside it.

const report = JSON.parse(byId("data").textContent);
const PAGE = 50;
const REFRESH = 2000;

const fromReport = {
  overview: () => report.overview,
  throughput: () => report.throughput,
  audit: () => ({ is_running: false, result: report.audit }),
  why: ({ url }) => report.why[url],
  hosts: ({ text }) => report.overview.status.hosts.filter(({ host }) => host.includes(text.toLowerCase())),
  urls({ text, states, after }) {
    const escaped = encodeURI(text.toWellFormed()).replaceAll("%25", "%");
    const contains = (url) => [text, escaped].some((each) => url.toLowerCase().includes(each.toLowerCase()));
    const urls = report.urls.filter(
      (row) => row.id > after && contains(row.url) && (!states || states.split(" ").includes(row.state)),
    );
    return { urls: urls.slice(0, PAGE), after: urls.length > PAGE ? urls[PAGE - 1].id : null };
  },
};

async function ask(topic, query = {}) {
  if (report) return fromReport[topic](query);
  const response = await fetch(`api/${topic}?${new URLSearchParams(query)}`);
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

function showTrouble(error) {
  byId("trouble").hidden = !error;
  fill("trouble", error instanceof TypeError ? "The server does not answer, so this page may be out of date." : error?.message);
}

// Progress

function showProgress({ name, at, status }) {
  const { progress } = status;
  const [state, tone] = status.is_running ? ["running", "good"] : progress.is_finished ? ["finished", "moved"] : ["not finished", "held"];
  document.title = `${name}: ${state}`;
  fill("name", name);
  fill("state", `Pass ${progress.pass_number} is ${state}`);
  byId("state").className = `pill ${tone}`;
  fill("when", `${report ? "Report of" : "Updated"} ${moment(at)} UTC`);

  const queued = progress.urls.queued ?? 0;
  const figures = {
    Done: number(sum(Object.values(progress.urls)) - queued),
    Queued: number(queued),
    "Time left": status.time_left >= 1 ? duration(Math.round(status.time_left)) : "–",
    [status.is_running ? "This run" : "Last run"]: size(progress.run.bytes),
  };
  fill("figures", ...Object.entries(figures).map(([term, value]) => element("div", "", element("dt", "", term), element("dd", "", value))));

  const counts = Object.entries(progress.urls).sort(([a], [b]) => TONES.indexOf(toneOf(a)) - TONES.indexOf(toneOf(b)));
  fill("bar", ...counts.map(([state, count]) => {
    const part = element("span", toneOf(state));
    part.style.flex = count;
    return part;
  }));
  fill("legend", ...counts.map(([state, count]) => element("li", "", element("i", toneOf(state)), `${number(count)} ${stateName(state)}`)));

  const choices = byId("url-state");
  for (const [state] of counts) {
    if (![...choices.options].some(({ value }) => value === state)) choices.add(new Option(stateName(state), state));
  }
}

function showThroughput(throughput) {
  const { rates } = throughput;
  fill("plot", ...plot(throughput));
  fill("rate", rates.length && `${number(sum(rates) / rates.length)} on average`);
}

// Hosts

let overview;

function hostRow(host) {
  const cell = (label, className, ...content) => {
    const node = element("td", className, ...content);
    node.dataset.label = label;
    return node;
  };
  const wait = Math.round(host.due_at - overview.at);
  const isAside = host.time_left === null;
  return element("tr", "",
    element("td", "", host.host, host.obstacle && element("small", isAside ? "bad" : "", host.obstacle)),
    cell("fetched", "number", number(sum([host.urls.fetched, host.urls.unchanged]))),
    cell("queued", "number", number(host.urls.queued ?? 0)),
    cell("gap", "", duration(host.gap), element("span", "quiet", ` by ${host.gap_source}`)),
    cell("next", "", host.due_at && (wait > 0 ? `in ${duration(wait)}` : "now")),
    cell("left", "", host.time_left >= 1 && duration(Math.round(host.time_left))),
    element("td", "", strip(host.visit_times, overview.at)),
  );
}

async function showHosts() {
  const text = byId("host-search").value.trim();
  const hosts = text ? await ask("hosts", { text }) : overview.status.hosts;
  if (text !== byId("host-search").value.trim()) return;
  const total = overview.status.host_count;
  fill("hosts", ...hosts.map(hostRow));
  fill("hosts-note", hosts.length < total && `${number(hosts.length)} of ${counted(total, "host")}`);
}

// URLs

function urlRow({ url, state, reason, title }) {
  const detail = reason ?? title;
  const text = element("span", "", element("span", "url", url), detail && element("small", "", element("bdi", "", detail)));
  const button = element("button", "", text, state ? statePill(state) : element("span", "pill moved", "ask why"));
  button.onclick = () => showWhy(url).catch(showTrouble);
  return element("li", "", button);
}

// The server looks through part of a large job at a time, so it may take several requests to fill a page.
async function findUrls(query, isWanted = () => true) {
  const urls = [];
  let { after } = query;
  while (after !== null && urls.length < PAGE && isWanted()) {
    const found = await ask("urls", { ...query, after });
    urls.push(...found.urls);
    after = found.after;
  }
  return { urls, after };
}

let search = { pages: 0 };

async function showUrls(query = { text: byId("url-search").value.trim(), states: byId("url-state").value, after: 0 }) {
  const mine = (search = { pages: query.after ? search.pages + 1 : 1 });
  const { urls, after } = await findUrls(query, () => search === mine);
  if (search !== mine) return;
  if (!query.after) {
    // A URL that is out of scope has no row, but it does have a reason.
    const isUnlisted = !report && /^https?:\/\/./.test(query.text) && !urls.some(({ url }) => url === query.text);
    fill("urls", isUnlisted && urlRow({ url: query.text }));
  }
  byId("urls").append(...urls.map(urlRow));
  byId("more").hidden = after === null;
  byId("more").onclick = () => showUrls({ ...query, after }).catch(showTrouble);
  const total = report && sum(Object.values(report.overview.status.progress.urls));
  const part = total > report?.urls.length ? ` This report holds ${number(report.urls.length)} of ${number(total)} URLs.` : "";
  fill("urls-note", (urls.length || query.after ? "" : "No URL matches.") + part);
}

let errorCount;

async function showErrors() {
  const count = sum(ERRORS.map((state) => overview.status.progress.urls[state]));
  if (count === errorCount) return;
  const { urls } = count ? await findUrls({ text: "", states: ERRORS.join(" "), after: 0 }) : { urls: [] };
  errorCount = count;
  fill("error-count", count > urls.length ? `the first ${urls.length} of ${number(count)}` : count && number(count));
  fill("errors", ...urls.map(urlRow), !count && element("li", "quiet none", "No URL has ended in an error."));
}

async function showWhy(url) {
  const why = await ask("why", { url });
  const steps = why.route.map((step) => element("li", "", element("small", "", step.how), step.url));
  const isCut = steps.length && !/^(seed|robots)/.test(why.route[0].how);
  fill("why-body",
    element("p", "quiet", why.url),
    element("p", "", element("strong", "", why.outcome)),
    ...why.notes.map((note) => element("p", "", note)),
    steps.length && element("h3", "", isCut ? "The last steps to it" : "How it was found"),
    element("ul", "", ...steps),
    why.signals.length && element("h3", "", "The owner's wishes about use"),
    ...why.signals.map((signal) => element("p", "", signal)),
  );
  byId("why").showModal();
}

// The audit

function receiptRow({ host, requests, breaches, lines }) {
  const found = breaches ? element("span", "bad", counted(breaches, "breach", "breaches")) : element("span", "quiet", counted(requests, "request"));
  const terms = lines.flatMap(([term, text]) => [element("dt", "", term), element("dd", "", text)]);
  return element("details", "", element("summary", "", host, found), element("dl", "", ...terms));
}

async function showAudit(query) {
  const { is_running, result } = await ask("audit", query);
  const button = byId("run-audit");
  Object.assign(button, { hidden: Boolean(report), disabled: is_running });
  fill("run-audit", is_running ? "Reading the WARC files…" : result ? "Run it again" : "Run the audit");
  if (is_running) return setTimeout(() => showAudit().catch(showTrouble), 400);
  if (!result) return fill("verdict", element("p", "quiet", "It reads every WARC file, to check that each request was allowed, spaced and inside its window."));
  const checked = `${counted(result.requests, "request")} to ${counted(result.hosts, "host")}, ${counted(result.breaches, "breach", "breaches")}`;
  fill("verdict",
    result.requests && element("p", "", element("span", `pill ${result.passed ? "good" : "bad"}`, result.passed ? "Passed" : "Failed"), ` ${checked}`),
    element("small", "", `From the WARC files as of ${moment(result.at)} UTC.`),
    result.hosts > result.receipts.length && element("small", "", `Here are ${result.receipts.length} receipts; crawler audit gives all.`),
    ...result.notes.map((note) => element("small", "", note)),
  );
  fill("receipts", ...result.receipts.map(receiptRow));
}

// Keeping up to date

let listedUrls;

async function showOverview() {
  overview = await ask("overview");
  showProgress(overview);
  // Only the plain list follows the crawl. One that the reader has searched, extended or entered keeps still.
  const counts = JSON.stringify(overview.status.progress.urls);
  const isUntouched = search.pages === 1 && !byId("url-search").value && !byId("urls").contains(document.activeElement);
  const isStale = listedUrls && listedUrls !== counts && isUntouched && !byId("why").open;
  listedUrls = counts;
  await Promise.all([showHosts(), showErrors(), isStale && showUrls()]);
}

async function refresh() {
  const began = performance.now();
  if (!document.hidden || !overview) {
    await Promise.all([showOverview(), ask("throughput").then(showThroughput)]).then(() => showTrouble(null), showTrouble);
  }
  // The longer an answer takes, the more rarely it is asked for, so that looking does not slow the crawl.
  if (!report) setTimeout(refresh, Math.max(REFRESH, 10 * (performance.now() - began)));
}

function afterTyping(action) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(() => action().catch(showTrouble), 150);
  };
}

byId("host-search").oninput = afterTyping(showHosts);
byId("search").oninput = afterTyping(showUrls);
byId("search").onsubmit = (event) => event.preventDefault();
byId("run-audit").onclick = () => showAudit({ start: 1 }).catch(showTrouble);
byId("close-why").onclick = () => byId("why").close();

refresh();
showUrls().catch(showTrouble);
showAudit().catch(showTrouble);

// The page's timeline. timeline_data.c describes the data. The user's names only ever become text
// nodes or text on the canvas.
"use strict";
(() => {
  const byId = id => document.getElementById(id);
  const trace = JSON.parse(byId("trace").textContent);
  const chart = byId("chart"), tip = byId("tip"), pen = chart.getContext("2d");

  // By kind of call, and then for the time outside MPI. No blend of two looks like the unknown.
  const GROUND = 238;
  const COLOURS = [[86, 180, 233], [213, 94, 0], [240, 200, 60], [0, 90, 160], [0, 158, 115],
                   [220, 130, 200], [GROUND, GROUND, GROUND]];
  const CONTRASTS = Float32Array.from(COLOURS.flat(), level => level - GROUND);
  const KINDS = COLOURS.length - 1, CELL_DIGITS = KINDS + 3, FULL_SHARE = 63, ALL_OUTSIDE = 256;
  const LEFT = 56, TOP = 26, BAND_LIMIT = 256, FEWEST_STEPS = 8, SHORTEST_VIEW = 20;
  const HEIGHT = Math.min(trace.rows.length * 30, 512);
  const kindNames = [...document.querySelectorAll(".legend span")].map((key, kind) => {
    key.firstChild.style.background = `rgb(${COLOURS[kind]})`;
    return key.textContent.trim();
  });

  const digitValues = new Uint8Array(128);
  [..."ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"].forEach(
    (digit, value) => digitValues[digit.charCodeAt(0)] = value);

  const rows = trace.rows.map(({label, name, calls: numbers, cells: digits}) => {
    const calls = [], cells = new TextEncoder().encode(digits);
    for (let i = 0, start = 0; i < numbers.length; i += 6) {
      start += numbers[i];
      calls.push({start, end: start + numbers[i + 1], share: 1 - numbers[i + 2] / ALL_OUTSIDE,
                  site: trace.sites[numbers[i + 3]], messages: trace.texts[numbers[i + 4]],
                  rank: trace.texts[numbers[i + 5]]});
    }
    for (let i = 0; i < cells.length; i++)
      cells[i] = digitValues[cells[i]];
    return {label, name, calls: calls.sort((a, b) => a.start - b.start), cells};
  });

  // What is in view: a span of time, and `count` rows from `first`, which may be a fraction.
  const view = {from: trace.from, span: trace.to - trace.from, first: 0, count: rows.length};
  let selected = null; // {row, time, call}

  const clamp = (value, least, most) => Math.max(least, Math.min(value, most));
  const width = () => Math.max(chart.clientWidth - LEFT, 1);
  const firstRow = () => Math.round(view.first);
  const xOf = time => LEFT + (time - view.from) / view.span * width();
  const yOf = row => TOP + (row - firstRow()) / view.count * HEIGHT;

  // In the unit that suits `largest`, with enough digits to tell apart times that are `step` apart.
  function moment(time, largest, step) {
    const unit = clamp(Math.floor(Math.log10(largest) / 3), 0, 3), size = 1000 ** unit;
    const decimals = clamp(Math.ceil(Math.log10(size / step) - 1e-9), 0, 3 * unit);
    return `${(time / size).toFixed(decimals)} ${["ns", "us", "ms", "s"][unit]}`;
  }
  const duration = span => moment(span, span, Math.max(span / 100, 1));

  // Drawing. `shares` has, for each column of pixels, the part of it that each kind takes.

  function addCalls(calls, shares, columns, weight) {
    const scale = columns / view.span, {from} = view;
    for (const call of calls) {
      const left = (call.start - from) * scale;
      const right = Math.min((call.end - from) * scale, columns);
      for (let x = Math.max(Math.floor(left), 0); x < right; x++)
        shares[x * KINDS + call.site.kind] +=
          weight * call.share * (Math.min(right, x + 1) - Math.max(left, x));
    }
  }

  // This is the same for every row: which cell covers how much of which column.
  function findOverlaps(columns) {
    const size = trace.step * columns / view.span;
    const origin = (trace.from - view.from) * columns / view.span;
    const first = Math.max(Math.floor(-origin / size), 0);
    const end = Math.min(Math.ceil((columns - origin) / size), rows[0].cells.length / CELL_DIGITS);
    const most = end - first + 2 * columns;
    const overlaps = {count: 0, cells: new Int32Array(most), columns: new Int32Array(most),
                      parts: new Float64Array(most)};
    for (let cell = first; cell < end; cell++) {
      const left = origin + cell * size, right = Math.min(left + size, columns);
      for (let x = Math.max(Math.floor(left), 0); x < right; x++) {
        const i = overlaps.count++;
        overlaps.cells[i] = cell * CELL_DIGITS;
        overlaps.columns[i] = x * KINDS;
        overlaps.parts[i] = (Math.min(right, x + 1) - Math.max(left, x)) / FULL_SHARE;
      }
    }
    return overlaps;
  }

  function addCells(digits, shares, {count, cells, columns, parts}, weight) {
    for (let i = 0; i < count; i++)
      for (let kind = 0, part = weight * parts[i]; kind < KINDS; kind++)
        shares[columns[i] + kind] += part * digits[cells[i] + kind];
  }

  // The kinds of a column are stacked from the bottom, and a pixel that they share is a blend. Each
  // pixel starts as outside MPI, and gets the difference for the part of it that a kind covers.
  function paintBand({data, width: columns}, shares, top, bottom) {
    const height = bottom - top, sums = new Float32Array(3 * columns * Math.max(height, 0));
    for (let x = 0; x < columns; x++)
      for (let kind = 0, low = 0; kind < KINDS; kind++) {
        const high = Math.min(low + shares[x * KINDS + kind] * height, height);
        for (let y = Math.floor(low); high > low && y < high; y++) {
          const part = Math.min(high, y + 1) - Math.max(low, y);
          const at = 3 * ((height - 1 - y) * columns + x);
          sums[at] += part * CONTRASTS[3 * kind];
          sums[at + 1] += part * CONTRASTS[3 * kind + 1];
          sums[at + 2] += part * CONTRASTS[3 * kind + 2];
        }
        low = high;
      }
    for (let i = 0, at = 4 * top * columns; i < sums.length; i += 3, at += 4) {
      data[at] = GROUND + sums[i];
      data[at + 1] = GROUND + sums[i + 1];
      data[at + 2] = GROUND + sums[i + 2];
      data[at + 3] = 255;
    }
  }

  function drawBands(ratio) {
    const image = pen.createImageData(Math.ceil(width() * ratio), Math.ceil(HEIGHT * ratio));
    const shares = new Float64Array(image.width * KINDS);
    const perBand = Math.ceil(view.count / BAND_LIMIT), gap = HEIGHT / view.count >= 8 ? 2 : 0;
    const overlaps = trace.step ? findOverlaps(image.width) : null;
    const edge = row => Math.round(row / view.count * image.height);
    for (let first = 0; first < view.count; first += perBand) {
      const end = Math.min(first + perBand, view.count);
      shares.fill(0);
      for (let row = first; row < end; row++)
        if (overlaps)
          addCells(rows[firstRow() + row].cells, shares, overlaps, 1 / (end - first));
        else
          addCalls(rows[firstRow() + row].calls, shares, image.width, 1 / (end - first));
      paintBand(image, shares, edge(first) + gap, edge(end));
    }
    pen.putImageData(image, Math.round(LEFT * ratio), Math.round(TOP * ratio));
  }

  // The least of 1, 2 or 5 times a power of ten that is at least this.
  function roundUp(least) {
    const power = 10 ** Math.floor(Math.log10(Math.max(least, 1)));
    return [1, 2, 5, 10].map(factor => factor * power).find(step => step >= least);
  }

  function drawAxes() {
    const to = view.from + view.span, gap = roundUp(view.span * 110 / width());
    pen.fillStyle = getComputedStyle(chart).color;
    pen.textAlign = "left";
    for (let tick = Math.ceil(view.from / gap) * gap; tick < to; tick += gap) {
      const label = moment(tick, to, gap), x = Math.round(xOf(tick));
      pen.fillRect(x, 6, 1, TOP - 6);
      if (x + 4 + pen.measureText(label).width < LEFT + width())
        pen.fillText(label, x + 4, 13);
    }
    pen.textAlign = "right";
    pen.fillText("rank", LEFT - 6, 13);
    const stride = 2 ** Math.max(Math.ceil(Math.log2(16 * view.count / HEIGHT)), 0);
    for (let row = Math.ceil(firstRow() / stride) * stride; row < firstRow() + view.count;
         row += stride)
      pen.fillText(rows[row].label, LEFT - 6, clamp(yOf(row + 0.5), TOP + 6, TOP + HEIGHT - 5));
  }

  function drawNames() {
    const {from} = view, scale = width() / view.span, edge = LEFT + width();
    pen.textAlign = "center";
    for (let row = firstRow(); row < firstRow() + view.count; row++)
      for (const call of rows[row].calls) {
        const left = Math.max(LEFT + (call.start - from) * scale, LEFT);
        const right = Math.min(LEFT + (call.end - from) * scale, edge);
        if (right - left < 40 || call.rank != rows[row].name ||
            pen.measureText(call.site.name).width + 6 > right - left)
          continue;
        pen.fillStyle = COLOURS[call.site.kind][1] < 100 && call.share > 0.6 ? "#fff" : "#000";
        pen.fillText(call.site.name, (left + right) / 2, yOf(row + 0.5) + 1);
      }
  }

  function drawSelection() {
    const {row, time, call} = selected;
    const left = xOf(call ? call.start : time), right = xOf(call ? call.end : time);
    pen.save();
    pen.beginPath();
    pen.rect(LEFT, TOP, width(), HEIGHT);
    pen.clip();
    for (const [colour, lineWidth] of [["#fff", 4], ["#000", 2]]) {
      Object.assign(pen, {strokeStyle: colour, lineWidth});
      const from = Math.max(left, 0), to = Math.min(right, 2 * LEFT + width());
      if (from <= to)
        pen.strokeRect(from - 1, yOf(row) + 1, to - from + 2, Math.max(HEIGHT / view.count - 2, 2));
    }
    pen.restore();
  }

  function draw() {
    const ratio = devicePixelRatio, to = view.from + view.span;
    chart.style.height = `${TOP + HEIGHT}px`;
    chart.width = Math.round((LEFT + width()) * ratio);
    chart.height = Math.round((TOP + HEIGHT) * ratio);
    pen.scale(ratio, ratio);
    Object.assign(pen, {font: "12px system-ui, sans-serif", textBaseline: "middle"});
    drawBands(ratio);
    drawAxes();
    if (HEIGHT / view.count >= 15)
      drawNames();
    if (selected)
      drawSelection();
    byId("extent").textContent =
      `${moment(view.from, to, view.span / 100)} to ${moment(to, to, view.span / 100)}`;
  }

  // What is at a place.

  function longestCall(row, from, to) {
    let longest = null, most = -1;
    for (const call of rows[row].calls) {
      const overlap = Math.min(call.end, to) - Math.max(call.start, from);
      if (overlap >= 0 && overlap > most)
        [longest, most] = [call, overlap];
    }
    return longest;
  }

  function placeAt(event) {
    const box = chart.getBoundingClientRect();
    const x = event.clientX - box.left - LEFT, y = event.clientY - box.top - TOP;
    if (x < 0 || x >= width() || y < 0 || y >= HEIGHT)
      return null;
    const row = firstRow() + Math.floor(y / HEIGHT * view.count), pixel = view.span / width();
    const time = view.from + x * pixel;
    return {row, time, call: longestCall(row, time - pixel, time + pixel)};
  }

  function sitePhrase({name, caller, file, line}) {
    return name + (file && line ? ` at ${file.replace(/.*\//, "")}:${line}` : "") +
           (caller ? ` in ${caller}` : "");
  }

  function spanPhrase(start, end) {
    const precision = Math.max(Math.min(end - start, view.span / 100), 1);
    return `${duration(end - start)} from ${moment(start, end, precision)}` +
           (end == trace.end ? ", to the trace's end" : "");
  }

  function describeCell(row, time) {
    const index = Math.floor((time - trace.from) / trace.step);
    const cell = rows[row].cells.subarray(index * CELL_DIGITS, (index + 1) * CELL_DIGITS);
    const start = trace.from + index * trace.step;
    const site = trace.sites[cell.subarray(KINDS).reduce((sum, digit) => sum * 64 + digit, 0) - 1];
    const shares = [...cell.subarray(0, KINDS)].flatMap((share, kind) =>
      share ? [`${kindNames[kind]} ${Math.round(100 * share / FULL_SHARE)}%`] : []);
    return {site, lines: [
      `${rows[row].name}, summed over ${spanPhrase(start, Math.min(start + trace.step, trace.end))}`,
      shares.length ? `About: ${shares.join(", ")}` : site ? "Little time in MPI" : "Outside MPI",
      site && `Longest here: ${sitePhrase(site)}`]};
  }

  function describeOutside(row, time) {
    const {calls, name} = rows[row];
    const next = calls.findIndex(call => call.start > time);
    const before = calls[(next < 0 ? calls.length : next) - 1], after = calls[next];
    return {site: (before || after || {}).site, lines: [
      `${name}: outside MPI`,
      spanPhrase(before ? before.end : trace.from, after ? after.start : trace.to),
      before && `After ${sitePhrase(before.site)}`, after && `Before ${sitePhrase(after.site)}`]};
  }

  // The lines of text on a place, and the site whose source goes with them.
  function describe({row, time, call}) {
    const sums = trace.step ? describeCell(row, time) : null;
    if (!call)
      return sums || describeOutside(row, time);
    return {site: call.site, lines: [`${call.rank}: ${sitePhrase(call.site)}`,
                                     spanPhrase(call.start, call.end), call.messages,
                                     ...sums ? sums.lines.slice(0, 2) : []]};
  }

  const join = lines => lines.filter(Boolean).join("\n");

  function showSource(site) {
    const lines = (site && site.lines || []).map((text, index) => {
      const number = site.first + index;
      const line = document.createElement(number == site.line ? "mark" : "span");
      line.textContent = `${String(number).padStart(5)}  ${text}\n`;
      return line;
    });
    const heading = lines.length ? `${site.file}\n` : site && site.problem;
    byId("source").replaceChildren(...heading ? [heading] : [], ...lines);
  }

  function select(place) {
    const {site, lines} = describe(selected = place);
    byId("selection").hidden = false;
    byId("call").textContent = join(lines);
    showSource(site);
    update();
  }

  function showTip(event) {
    const place = placeAt(event);
    tip.hidden = !place;
    if (!place)
      return;
    tip.textContent = join(describe(place).lines);
    const room = document.documentElement.clientWidth - tip.offsetWidth;
    const isLow = event.clientY + 20 + tip.offsetHeight > innerHeight;
    tip.style.left = `${clamp(event.clientX + 14, 0, room - 4)}px`;
    tip.style.top = `${event.clientY + (isLow ? -12 - tip.offsetHeight : 18)}px`;
  }

  // Moving.

  function update() {
    view.from = clamp(view.from, trace.from, trace.to - view.span);
    view.first = clamp(view.first, 0, rows.length - view.count);
    draw();
  }

  // These keep one time or row in its place: by default the selected one, or else the middle.
  function zoomTime(factor, time) {
    const middle = view.from + view.span / 2;
    if (time === undefined)
      time = selected && Math.abs(selected.time - middle) <= view.span / 2 ? selected.time : middle;
    const span = Math.min(Math.max(view.span * factor, FEWEST_STEPS * trace.step, SHORTEST_VIEW),
                          trace.to - trace.from);
    Object.assign(view, {from: time - (time - view.from) * span / view.span, span});
    update();
  }

  function zoomRanks(factor, row = selected ? selected.row : view.first + view.count / 2) {
    const round = factor < 1 ? Math.floor : Math.ceil;
    const count = clamp(round(view.count * factor), Math.min(rows.length, 8), rows.length);
    Object.assign(view, {first: row - (row - view.first) * count / view.count, count});
    update();
  }

  function showAll() {
    Object.assign(view, {span: trace.to - trace.from, count: rows.length});
    update();
  }

  function pan(screens) {
    view.from += screens * view.span;
    update();
  }

  const start = () => selected || {row: firstRow(), time: view.from, call: null};

  function stepRow(step) {
    const {row: old, time} = start(), row = clamp(old + step, 0, rows.length - 1);
    view.first = clamp(view.first, row + 1 - view.count, row);
    select({row, time, call: longestCall(row, time, time)});
  }

  function stepCall(step) {
    const {row, time, call: old} = start(), {calls} = rows[row];
    const before = calls.filter(call => call.start < time).length;
    const call = calls[old ? calls.indexOf(old) + step : before + Math.min(step, 0)];
    if (!call)
      return;
    const middle = clamp((call.start + call.end) / 2, trace.from, trace.to - 1);
    if (middle < view.from || middle > view.from + view.span)
      view.from = middle - view.span / 2;
    select({row, time: middle, call});
  }

  const keys = {"+": () => zoomTime(0.5), "=": () => zoomTime(0.5), "-": () => zoomTime(2),
                "0": showAll, ArrowLeft: () => pan(-0.25), ArrowRight: () => pan(0.25),
                ArrowUp: () => stepRow(-1), ArrowDown: () => stepRow(1),
                n: () => stepCall(1), N: () => stepCall(-1)};
  chart.onkeydown = event => {
    if (!Object.hasOwn(keys, event.key) || event.ctrlKey || event.metaKey || event.altKey)
      return;
    event.preventDefault();
    tip.hidden = true;
    keys[event.key]();
  };

  // The plain wheel is left to the page.
  chart.addEventListener("wheel", event => {
    const place = placeAt(event), turn = event.deltaY || event.deltaX;
    if (!place || !turn || !(event.ctrlKey || event.metaKey || event.shiftKey))
      return;
    event.preventDefault();
    const factor = 2 ** clamp(event.deltaMode ? Math.sign(turn) : turn / 100, -1, 1);
    if (event.shiftKey)
      zoomRanks(factor, place.row);
    else
      zoomTime(factor, place.time);
    showTip(event);
  }, {passive: false});

  let drag = null;
  chart.onpointerdown = event => {
    if (event.button)
      return;
    chart.setPointerCapture(event.pointerId);
    drag = {x: event.clientX, y: event.clientY, from: view.from, first: view.first, moved: false};
  };
  chart.onpointermove = event => {
    if (!drag)
      return showTip(event);
    const x = event.clientX - drag.x, y = event.clientY - drag.y;
    drag.moved = drag.moved || Math.hypot(x, y) > 3;
    if (!drag.moved)
      return;
    tip.hidden = true;
    view.from = drag.from - x / width() * view.span;
    view.first = drag.first - y / HEIGHT * view.count;
    update();
  };
  chart.onpointerup = event => {
    const place = drag && !drag.moved && placeAt(event);
    drag = null;
    if (place)
      select(place);
  };
  chart.onpointercancel = () => drag = null;
  chart.onpointerleave = () => tip.hidden = true;

  byId("zoom-in").onclick = () => zoomTime(0.5);
  byId("zoom-out").onclick = () => zoomTime(2);
  byId("ranks-in").onclick = () => zoomRanks(0.5);
  byId("ranks-out").onclick = () => zoomRanks(2);
  byId("whole-trace").onclick = showAll;
  byId("ranks-in").hidden = byId("ranks-out").hidden = rows.length <= 8;

  let drawnWidth = chart.clientWidth;
  new ResizeObserver(() => {
    if (drawnWidth != chart.clientWidth)
      requestAnimationFrame(draw);
    drawnWidth = chart.clientWidth;
  }).observe(chart);
  matchMedia("(prefers-color-scheme: dark)").onchange = draw;
  draw();
})();

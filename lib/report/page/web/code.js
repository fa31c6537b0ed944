// Shows text IR, assembly and differences. Only a few hundred lines are made at a time.
"use strict";

const tokenPattern = new RegExp([
    /("(?:[^"\\]|\\.)*")/,
    /([%#]\w+|\.L\w+|\$L\w+)/,
    /\b([A-Z][A-Z0-9_]{2,}|kernel|function|entrypoint|call|for|map|reduce|if|else|allocate|let|accumulate|prefetch|barrier|vector|unroll|parallel|fused|folded|view)\b/,
].map(each => each.source).join("|"));

/** Splitting gives plain text and then one entry for each group of the pattern, over and over. */
const coloured = text => text.split(tokenPattern).map((token, i) =>
    token && i % 4 ? html("span", {class: ["string", "id", "keyword"][i % 4 - 1]}, token) : token);

/** With a mark on the whole words in which it differs from `other`. */
function marked(text, other) {
    const wordsOf = line => line.match(/"(?:[^"\\]|\\.)*"|[%#]?\w+|./gs) ?? [];
    const words = wordsOf(text), kept = new Set(commonLines(words, wordsOf(other)).map(([i]) => i));
    const pieces = [];
    for (let first = 0, end = 0; first < words.length; first = end) {
        while (end < words.length && kept.has(end) === kept.has(first)) ++end;
        const piece = coloured(words.slice(first, end).join(""));
        pieces.push(kept.has(first) ? piece : html("mark", {}, piece));
    }
    return pieces;
}

function lineElement(row) {
    if (row.hidden) return moreButton(`⋯ ${countText(row.hidden.length, "unchanged line")}`, row.hidden);
    const bare = ({text}) => shortened(text.replace(/^ +/, ""), 2000);
    const margin = {added: "+", removed: "−"}[row.change] ?? row.number;
    return html("div", {class: `line ${row.change ?? ""}`, "data-margin": margin},
        html("span", {style: `--indent: ${/^ */.exec(row.text)[0].length}ch`},
            row.partner ? marked(bare(row), bare(row.partner)) : coloured(bare(row))));
}

function lineElements(rows) {
    const atOnce = 400, rest = rows.slice(atOnce);
    const more = rest.length ? [moreButton(`⋯ show more (${countText(rest.length, "line")} left)`, rest)] : [];
    return [...rows.slice(0, atOnce).map(lineElement), ...more];
}

const moreButton = (text, rows) => html("button", {click: event => event.target.replaceWith(...lineElements(rows))}, text);

const codeView = lines => html("div", {class: "code"}, lineElements(lines.map((text, i) => ({text, number: i + 1}))));

/** Unchanged lines that lie further than `context` from a change are folded. */
function diffView(before, after, context) {
    const rows = diffRows(before, after), shown = [];
    if (!rows.some(row => row.change)) return notice("The text did not change.");
    rows.forEach((row, i) => {
        if (rows.slice(Math.max(0, i - context), i + context + 1).some(near => near.change)) shown.push(row);
        else if (shown.at(-1)?.hidden) shown.at(-1).hidden.push(row);
        else shown.push({hidden: [row]});
    });
    return html("div", {class: "code"}, lineElements(shown.flatMap(row => row.hidden?.length < 3 ? row.hidden : row)));
}

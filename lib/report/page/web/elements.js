// Builds elements, links and tables. A string only ever becomes a text node or an attribute, so no name can be markup.
"use strict";

function filled(element, attributes, children) {
    for (const [name, value] of Object.entries(attributes)) {
        if (typeof value === "function") element.addEventListener(name, value);
        else if (value !== undefined && value !== false) element.setAttribute(name, value);
    }
    for (const child of children.flat(Infinity)) if (child || child === 0) element.append(child);
    return element;
}

/** An attribute whose value is a function is a listener. Children may be nested lists; false ones are left out. */
const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
    filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** As in "#kernels?kernel=conv_3&step=2". The address holds all of a view's state. */
function address(view, state = {}) {
    const query = new URLSearchParams(Object.entries(state).filter(([, value]) => value !== undefined && value !== ""));
    return `#${view}${String(query) && "?"}${query}`;
}

const link = (href, ...children) => html("a", {href}, children);
const quiet = (...children) => html("span", {class: "quiet"}, children);
const notice = (...children) => html("div", {class: "notice"}, children);
const chip = (text, kind = "") => html("span", {class: `chip ${kind}`}, text);
const facts = pairs => html("dl", {}, pairs.map(([term, value]) => value && [html("dt", {}, term), html("dd", {}, value)]));

/** A row of links, each [value, label], of which one is in force. */
const choices = (options, chosen, hrefOf) => html("span", {class: "choices"},
    options.map(([value, label]) => html("a", {href: hrefOf(value), class: value === chosen && "chosen"}, label)));

/** A heading that starts with "#" is of numbers. A row has `cells`, and may have an `href` and a `class`. */
function table(headings, rows, attributes = {}) {
    const cell = (tag, content, column) => html(tag, {class: headings[column].startsWith("#") && "number"}, content);
    const follow = href => event => event.target.closest("a") || location.assign(href);
    return html("table", attributes,
        html("tr", {}, headings.map((heading, column) => cell("th", heading.replace(/^#/, ""), column))),
        rows.map(row => html("tr", {class: `${row.href ? "link" : ""} ${row.class || ""}`, click: row.href && follow(row.href)},
            row.cells.map((content, column) => cell("td", content, column)))));
}

const bar = (text, share) => html("span", {class: "bar", style: `--share: ${(100 * share || 0).toFixed(1)}%`}, text);

const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);
const largest = (items, value, least = 0) => items.reduce((most, item) => Math.max(most, value(item)), least);
const smallest = (items, value) => -largest(items, item => -value(item), -Infinity);

/** A Map from each key to its items, in the order of their first appearance. */
function grouped(items, keyOf) {
    const groups = new Map();
    for (const item of items) {
        const key = keyOf(item);
        if (!groups.has(key)) groups.set(key, []);
        groups.get(key).push(item);
    }
    return groups;
}

const countText = (count, noun, plural = noun + "s") => `${count.toLocaleString("en")} ${count === 1 ? noun : plural}`;
const numberText = value => Number(value.toPrecision(3)).toLocaleString("en", {maximumSignificantDigits: 3});
const timeText = ms => `${ms.toFixed(ms < 0.1 ? 3 : ms < 10 ? 2 : 1)} ms`;
const shortened = (text, most) => text.length > most ? text.slice(0, most - 1) + "…" : text;

/** As in "12.3 MB". */
function scaledText(value, unit) {
    const power = Math.min(4, Math.floor(Math.log10(Math.max(1, value)) / 3));
    return `${numberText(value / 1000 ** power)} ${["", "k", "M", "G", "T"][power]}${unit}`;
}

// Passes, kernels and nodes whose names hold the words of the query.
"use strict";

function searchView({q: query = ""}) {
    const most = 100, words = query.toLowerCase().split(/\s+/).filter(Boolean);
    if (!words.length) return notice("Type a part of a name, a module path, an operator or a step.");
    const section = (title, items, namesOf, headings, cellsOf) => {
        const found = items.filter(item => {
            const text = namesOf(item).join("\n").toLowerCase();
            return words.every(word => text.includes(word));
        });
        return found.length > 0 && html("details", {open: true},
            html("summary", {}, title, " ", quiet(found.length > most ? `the first ${most} of ${found.length}` : found.length)),
            table(headings, found.slice(0, most).map(item => ({cells: cellsOf(item)})), {class: "even"}));
    };
    const constantsLast = all => [...all].sort((a, b) => isComputed(b) - isComputed(a));
    const nodes = (title, stage) => section(title, constantsLast(graphAt(stage)?.nodes ?? []),
        node => [nodeLabel(node), node.name, node.path, ...node.origins], nodeHeadings,
        node => nodeCells(node, stage));
    const sections = [
        section("Passes", passes, pass => [pass.name, ...Object.keys(pass.steps)], ["Pass", "Steps"],
            pass => [link(address("passes", {pass: pass.key}), pass.name), Object.keys(pass.steps).join(", ")]),
        section("Kernel calls", summary.functions.flatMap(each => each.calls),
            call => [call.kernel, ...call.origins, ...nodesOfCall(call).map(node => node.path)], ["Kernel", "Module", "Call"],
            call => [callLink(call), moduleOfCall(call), `${call.owner.name}, call ${call.position}`]),
        nodes("Nodes of the final graph", "final"),
        nodes("Nodes at load", "load"),
    ];
    return sections.some(Boolean) ? html("div", {class: "body padded"}, sections) : notice(`Nothing matches “${query}”.`);
}

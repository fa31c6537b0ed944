// What mlnc wrote into the page (see data.cpp), and what follows from it. Each part is parsed when it is first needed.
"use strict";

function remembered(compute) {
    const known = new Map();
    return key => (known.has(key) ? known : known.set(key, compute(key))).get(key);
}

const part = remembered(name => JSON.parse(document.getElementById(`data-${name}`).textContent));
const summary = part("summary");

const kernelsByName = new Map(summary.kernels.map((kernel, number) => [kernel.name, Object.assign(kernel, {number, calls: []})]));
for (const owner of summary.functions) {
    owner.calls.forEach((call, position) => {
        Object.assign(call, {owner, position, number: kernelsByName.get(call.kernel).calls.length});
        kernelsByName.get(call.kernel).calls.push(call);
    });
}

/** The graph at the stage "load" or "final", or null. Nodes get their `readers`, and their `call` if they have one. */
const graphAt = remembered(stage => {
    const graph = part(`graph-${stage}`);
    if (!graph) return null;
    graph.stage = stage;
    graph.byId = new Map(graph.nodes.map(node => [node.id, Object.assign(node, {readers: []})]));
    for (const node of graph.nodes) {
        node.origins ??= [node.name];
        node.operands = node.operands.map(id => graph.byId.get(id));
        for (const operand of new Set(node.operands)) operand.readers.push(node);
    }
    if (stage === "final")
        for (const call of summary.functions.flatMap(each => each.calls))
            for (const id of call.nodes) graph.byId.get(id).call = call;
    return graph;
});

/** Null if the grouping pass did not run. A later pass, such as chains, may have joined a pair that it refused. */
const refusedFusions = remembered(() => {
    const callOf = end => graphAt("final").byId.get(end.id)?.call;
    return part("refusals")?.filter(({producer, reader}) => !callOf(producer) || callOf(producer) !== callOf(reader)) ?? null;
});

const isComputed = node => node.kind !== "constant";
const nodesOfCall = call => call.nodes.map(id => graphAt("final").byId.get(id)).filter(isComputed);
/** Of the nodes of one kernel, that which it is built around. */
const leadOf = nodes => nodes.find(node => node.kind === "contraction") ?? nodes.find(node => node.kind === "reduction") ?? nodes.at(-1);
const kindOfCall = call => leadOf(nodesOfCall(call))?.kind ?? "other";

/** The lines of one version of a history (see history.hpp), without their indentation. */
function linesOf(history, version) {
    let lines = [];
    for (const pieces of history.slice(0, version + 1)) {
        const before = lines;
        lines = pieces.flatMap(piece => typeof piece === "string" ? [piece] : before.slice(piece[0], piece[0] + piece[1]));
    }
    return lines;
}

function indented(lines) {
    let depth = 0;
    return lines.map(line => {
        if (line.startsWith("}")) --depth;
        const text = line && "  ".repeat(depth) + line;
        if (line.endsWith("{")) ++depth;
        return text;
    });
}

/** The value of a symbolic integer. A dimension that `dimensions` lacks is at its bound. */
function evaluate(terms, dimensions = {}) {
    const operators = {"/": (a, b) => Math.floor(a / b), "%": (a, b) => a - b * Math.floor(a / b), min: Math.min, max: Math.max};
    const valueOf = factor => {
        if (typeof factor === "number") return factor;
        if (typeof factor === "string") return Object.hasOwn(dimensions, factor) ? dimensions[factor] : summary.bounds[factor];
        return operators[factor[0]](evaluate(factor[1], dimensions), evaluate(factor[2], dimensions));
    };
    return sum(terms, term => term.reduce((product, factor) => product * valueOf(factor), 1));
}

/** The profile in use, if any, and why the last one was not taken, if so. Its rows are also its calls' `measured`. */
const profiling = {profile: null, fault: ""};

function useProfile(profile) {
    const rows = profile?.profile;
    const isRow = row => typeof row?.kernel === "string" && typeof row.ms === "number" && typeof row.float_operations === "number";
    if (!Array.isArray(rows) || !rows.every(isRow)) {
        profiling.fault = "That file is not a profile.";
        return;
    }
    const owner = summary.functions.find(({calls}) =>
        calls.length === rows.length && calls.every((call, i) => call.kernel === rows[i].kernel));
    if (!owner) {
        profiling.fault = "That profile is of another build: its kernel calls are not these.";
        return;
    }
    for (const each of summary.functions) each.calls.forEach((call, i) => call.measured = each === owner ? rows[i] : undefined);
    Object.assign(profiling, {profile, owner, fault: ""});
}

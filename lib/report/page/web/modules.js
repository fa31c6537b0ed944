// Arranges one region of a graph as a tree of modules, which can be folded.
"use strict";

/** A unit is one box: a node, or all the nodes of a kernel call. Each comes after its `inputs`. Constants have none. */
function unitsOf(graph, region) {
    const units = [], byNode = new Map();
    for (const node of graph.nodes) {
        if (node.region !== region || !isComputed(node) || (node.call && node.call.nodes.at(-1) !== node.id)) continue;
        const nodes = node.call ? nodesOfCall(node.call) : [node], lead = leadOf(nodes);
        const inputs = new Set(nodes.flatMap(each => each.operands).map(operand => byNode.get(operand)).filter(Boolean));
        const unit = {nodes, lead, call: node.call, inputs, path: lead.path.split(".", 32).filter(Boolean)};
        for (const each of nodes) byNode.set(each, unit);
        units.push(unit);
    }
    return {units, byNode};
}

function dependsOn(later, earlier) {
    const seen = new Set([later]);
    for (const each of seen) for (const input of each.inputs) seen.add(input);
    return seen.has(earlier);
}

/**
 * Divides units by the part of their paths at `depth`. Where data leaves a module and comes back, as it does when a
 * module is called twice, the module gets a second part. So no way of folding makes a cycle.
 */
function divide(units, depth) {
    const parts = [], latest = new Map(), partOf = new Map();
    for (const unit of units) {
        const name = unit.path[depth];
        const inputs = [...unit.inputs].map(input => partOf.get(input)).filter(Boolean);
        let own = name === undefined ? undefined : latest.get(name);
        if (!own || inputs.some(input => input !== own && !own.inputs.has(input) && dependsOn(input, own))) {
            own = {name, units: [], inputs: new Set()};
            parts.push(own);
            latest.set(name, own);
        }
        own.units.push(unit);
        for (const input of inputs) if (input !== own) own.inputs.add(input);
        partOf.set(unit, own);
    }
    return parts;
}

/** Its `children` are modules and units. A module that holds only another is one with it, as in "encoder.layer". */
function moduleOf(name, units, depth, modules) {
    const parts = divide(units, depth);
    if (depth > 0 && parts.length === 1) return moduleOf(`${name}.${parts[0].name}`, units, depth + 1, modules);
    // A bare number says little, so it keeps the name before it.
    if (/^\d+$/.test(name) && depth > 1) name = `${units[0].path[depth - 2]}.${name}`;
    const module = {name, units, number: modules.length, path: units[0]?.path.slice(0, depth).join(".")};
    modules.push(module);
    module.children = parts.map(each => each.units.length > 1 ? moduleOf(each.name, each.units, depth + 1, modules) : each.units[0]);
    for (const child of module.children) child.parent = module;
    return module;
}

/** Level after level, for as long as the picture stays easy to take in. */
function openAtFirst(root) {
    const mostBoxes = 48, open = new Set();
    for (let level = [root], boxes = 1, depth = 0; level.length; ++depth) {
        boxes += sum(level, module => module.children.length - 1);
        if (boxes > mostBoxes && depth > 0 && level.length > 1) break;
        for (const module of level) open.add(module);
        level = level.flatMap(module => module.children).filter(child => child.children);
    }
    return open;
}

function moduleTree(graph, region) {
    graph.trees ??= remembered(each => {
        const {units, byNode} = unitsOf(graph, each), modules = [];
        const root = moduleOf("", units, 0, modules);
        return {root, modules, units, byNode, usuallyOpen: openAtFirst(root)};
    });
    return graph.trees(region);
}

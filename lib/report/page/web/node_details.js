// Links to nodes and kernel calls, and all that is known of one node.
"use strict";

const nodeAddress = (node, stage) => address("graph", {stage, node: node.id});
const callAddress = (call, tab) => address("kernels", {kernel: call.kernel, call: call.number || undefined, tab});
const nodeLabel = node => `${node.opcode} %${node.id}`;
const nodeLink = (node, stage, href = nodeAddress(node, stage)) => [link(href, nodeLabel(node)), " ", quiet(node.name || node.path)];
const nodeHeadings = ["Node", "Module", "Result"];
const nodeCells = (node, stage) =>
    [[link(nodeAddress(node, stage), nodeLabel(node)), " ", quiet(node.name)], node.path, html("code", {}, node.type)];
const callLink = call => link(callAddress(call), call.kernel);

/** A later pass may have replaced a node that the grouping pass saw. */
function refusedLink(end) {
    const node = graphAt("final").byId.get(end.id);
    return node ? nodeLink(node, "final") : [nodeLabel(end), " ", quiet(end.name)];
}

/** Why the neighbours of these nodes are not in their kernel. */
function refusalsAround(nodes) {
    const ids = new Set(nodes.map(node => node.id));
    const entries = (refusedFusions() ?? []).flatMap(({producer, reader, reason}) => {
        if (!ids.has(producer.id) && !ids.has(reader.id)) return [];
        const other = ids.has(reader.id) ? ["Operand ", refusedLink(producer)] : ["Reader ", refusedLink(reader)];
        return html("p", {}, other, html("br"), reason);
    });
    return entries.length > 0 && [html("h3", {}, "Not fused with"), entries];
}

/** The nodes of the graph at the other stage that have an origin in common with these. */
function counterparts(nodes, stage) {
    const origins = new Set(nodes.flatMap(node => node.origins).filter(Boolean));
    return graphAt(stage).nodes.filter(node => isComputed(node) && node.origins.some(origin => origins.has(origin)));
}

/** `hrefOf` gives the address of another node of this graph. */
function nodeDetails(graph, node, hrefOf) {
    const most = 40, other = graph.stage === "load" ? "final" : "load";
    const list = (title, nodes, entry) => nodes.length > 0 && [html("h3", {}, title),
        nodes.slice(0, most).map(each => html("div", {}, entry(each))), nodes.length > most && quiet(`and ${nodes.length - most} more`)];
    const near = each => nodeLink(each, graph.stage, hrefOf(each));
    const typed = each => [near(each), html("br"), html("code", {}, each.type)];
    const members = node.call ? nodesOfCall(node.call) : [node];
    return [
        html("h2", {}, nodeLabel(node)),
        facts([["Name", node.name], ["Module", node.path], ["Result", node.type && html("code", {}, node.type)],
               ["Kernel", node.call && callLink(node.call)], ["Time", node.call?.measured && timeText(node.call.measured.ms)]]),
        list("Regions", node.regions ?? [], region => link(address("graph", {stage: graph.stage, region}), `Region ${node.regions.indexOf(region)}`)),
        list("In its kernel", members.length > 1 ? members : [], near),
        list("Operands", node.operands, typed),
        list("Readers", node.readers, near),
        list(other === "load" ? "Came from" : "Became", counterparts([node], other), each => nodeLink(each, other)),
        graph.stage === "final" && refusalsAround(members),
    ];
}

const legend = () => html("span", {}, ["contraction", "reduction", "elementwise", "movement"].map(kind => chip(kind, kind)));

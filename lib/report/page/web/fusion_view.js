// The fusions that the grouping pass refused, by their reasons.
"use strict";

function fusionView(state) {
    const refusals = refusedFusions();
    if (!refusals) return notice("The grouping pass did not run: it is disabled, a record was replayed, or the build ended before it.");
    if (!refusals.length) return notice("No fusion was refused.");
    const general = ({reason}) => reason.replace(/\b[A-Z][A-Z0-9_]* %\d+/g, "a node");
    const reasons = [...grouped(refusals, general)].sort((a, b) => b[1].length - a[1].length);
    const chosen = reasons[Number(state.reason)] ?? reasons[0], [reason, pairs] = chosen;
    const reasonRow = (each, number) => {
        const href = address("fusion", {reason: number});
        return {href, class: each === chosen && "chosen", cells: [link(href, each[0]), each[1].length]};
    };
    const hasDetail = pairs.some(pair => pair.reason !== reason);
    const pairRow = pair => ({cells: [refusedLink(pair.producer), refusedLink(pair.reader), ...hasDetail ? [pair.reason] : []]});
    return [
        html("aside", {"data-place": "reasons"}, table(["Why a value is not in its reader's kernel", "#Pairs"], reasons.map(reasonRow))),
        html("div", {class: "column"},
            html("div", {class: "head"}, html("h2", {}, reason[0].toUpperCase() + reason.slice(1)),
                quiet(`${pairs.length} of ${countText(refusals.length, "refused fusion")}`)),
            html("div", {class: "body"}, table(["Value", "Reader", ...hasDetail ? ["Reason"] : []], pairs.map(pairRow), {class: "even"}))),
    ];
}

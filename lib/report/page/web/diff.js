// The difference between two lists of lines. Lines that occur once in each anchor it, which the IR's stable ids suit.
"use strict";

/** The longest run of pairs whose second members rise. */
function longestRising(pairs) {
    const tails = [];
    for (const pair of pairs) {
        let low = 0, high = tails.length;
        while (low < high) {
            const middle = (low + high) >> 1;
            if (tails[middle].pair[1] < pair[1]) low = middle + 1;
            else high = middle;
        }
        tails[low] = {pair, previous: tails[low - 1]};
    }
    const run = [];
    for (let each = tails.at(-1); each; each = each.previous) run.push(each.pair);
    return run.reverse();
}

/** The place of each line from `begin` to `end`, or -1 for one that recurs there. */
function placesOf(lines, begin, end) {
    const places = new Map();
    for (let i = begin; i < end; ++i) places.set(lines[i], places.has(lines[i]) ? -1 : i);
    return places;
}

/** Rising pairs [i, j] with before[i] === after[j]. */
function commonLines(before, after) {
    const pairs = [];
    const match = (i, iEnd, j, jEnd) => {
        while (i < iEnd && j < jEnd && before[i] === after[j]) pairs.push([i++, j++]);
        let tail = 0;
        for (; i < iEnd && j < jEnd && before[iEnd - 1] === after[jEnd - 1]; ++tail) --iEnd, --jEnd;
        const later = placesOf(after, j, jEnd);
        const unique = [...placesOf(before, i, iEnd)].map(([line, place]) => [place, later.get(line) ?? -1]);
        const anchors = longestRising(unique.filter(([a, b]) => a >= 0 && b >= 0));
        for (const [a, b] of anchors) {
            match(i, a, j, b);
            pairs.push([a, b]);
            [i, j] = [a + 1, b + 1];
        }
        if (anchors.length) match(i, iEnd, j, jEnd);
        for (let k = 0; k < tail; ++k) pairs.push([iEnd + k, jEnd + k]);
    };
    match(0, before.length, 0, after.length);
    return pairs;
}

/** What a line is about: a node's or statement's id, or else its first two words. */
const subjectOf = text => /^\s*([%#]\d+|\S*\s*\w*)/.exec(text)[1];

/** The rows for a stretch that changed. An edited line comes right after its old form; each is the other's `partner`. */
function changedRows(removed, added) {
    const bySubject = grouped(removed, row => subjectOf(row.text));
    for (const row of added) {
        row.partner = bySubject.get(subjectOf(row.text))?.shift();
        if (row.partner) row.partner.partner = row;
    }
    const withOldForm = row => {
        if (!row.partner) return [row];
        // A lone brace anchors nothing, so one that stayed can end up here.
        const isSameBrace = row.text.trim() === "}" && row.partner.text.trim() === "}";
        return isSameBrace ? [{...row, change: "", partner: undefined}] : [row.partner, row];
    };
    return [...removed.filter(row => !row.partner), ...added.flatMap(withOldForm)];
}

/** Rows with a `text` and a `change` of "added", "removed" or "". Indentation is no change. */
function diffRows(before, after) {
    const old = indented(before).map(text => ({text, change: "removed"}));
    const now = indented(after).map((text, i) => ({text, change: "added", number: i + 1}));
    const stretches = [];
    let i = 0, j = 0;
    for (const [a, b] of [...commonLines(before, after), [before.length, after.length]]) {
        if (a > i || b > j) stretches.push(changedRows(old.slice(i, a), now.slice(j, b)));
        if (b < after.length) stretches.push({...now[b], change: ""});
        [i, j] = [a + 1, b + 1];
    }
    return stretches.flat();
}

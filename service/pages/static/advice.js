// The service's messages tell a program which field to set. On a page, they point to the control instead.

const CONTROLS = [
  [/Bearer/, "Reload the page to sign in again."],
  [/\bPUT\b/, "To make it live, press “Promote this version”."],
  [/'promote'/, "Under “Name”, choose what should happen to the live version, or take another name."],
  [/'invalid'/, "Then try again."],
  [/'sheet'/, "Choose the sheet under “Sheet”."],
  [/'header'/, "Choose the right row, or “No header”, under “Header row”."],
  [/'date_order'/, "Choose the day or the month first under “Dates”."],
  [/'decimal'/, "Choose the point or the comma under “Decimal mark”."],
  [/'encoding'/, "Choose the file’s under “Encoding”."],
  [/'numeric'/, "To read it as a quantity, set its “Type” to Number{where}."],
  [/'gaps'/, "If the value means “missing”, write it under “Gap codes”{where}."],
  [/'categorical'/, "To take its cells as they are spelt, set its “Type” to Category{where}."],
  [/'(features|exclude)'/, "To change which columns are used, tick or untick “Use”{where}."],
  [/'positive'/, "To change that, use “Event class”{where}."],
  [/'(order_by|group_by|validation)'/, "To test on later rows or on whole groups, use “Test on”{where}."],
  [/'(penalty|params|algorithm)'/, "The algorithm “Try all, keep the best” may do better."],
  [/'threshold'/, "Choose another under “Threshold”, and save it."],
];
const SENTENCE_END = /(?<=[.?]) (?=[A-Z'])/;
// A column may be named like a field, so a sentence counts as a remedy only if it also asks for something.
const ASKS = /\b(set|list|give|send|name|declare|add|use|put|lower|may)\b/i;
const SAYS_TO_CORRECT = /^(Correct|Spell|Write|Convert|Cut)\b.*?(?=,? or\b|, declare)/;

function pointersFor(sentence) {
  if (!ASKS.test(sentence)) return [];
  const where = document.querySelector("#train") ? "" : " when you train again";
  return CONTROLS.filter(([field]) => field.test(sentence)).map(([, pointer]) => pointer.replace("{where}", where));
}

/** What a message says of the facts, without its remedies. */
export const firstSentence = (message) => message.split(SENTENCE_END)[0];

/** A message with its remedies swapped for pointers. The first sentence names the fault, and always stays. */
export function forThePage(message) {
  const [fault, ...rest] = message.split(SENTENCE_END);
  const remedies = rest.flatMap((sentence) => {
    const pointers = pointersFor(sentence);
    if (!pointers.length) return [sentence];
    const inTheFile = sentence.match(SAYS_TO_CORRECT); // That part of a remedy holds on a page too.
    return inTheFile ? [`${inTheFile[0]}.`, ...pointers] : pointers;
  });
  return [fault, ...new Set(remedies)].join(" ");
}

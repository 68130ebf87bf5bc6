// Looks up and refunds an order through the AI SDK's client, printing the transcript. It fails unless the model did both.

import assert from 'node:assert/strict';

import { Chat, api } from '../clients/chat.mjs';

const refunded = async () => (await api('/orders/1001')).refundedCents;

function print(parts) {
  for (const part of parts) {
    if (part.type === 'text') console.log(`  model: ${part.text.trim()}`);
    if (part.toolCallId) {
      const outcome = JSON.stringify(part.output ?? part.errorText) ?? '';
      console.log(`  ${part.type} ${JSON.stringify(part.input)} [${part.state}] ${outcome}`);
    }
    if (part.type === 'data-aiui') {
      const { status, preview } = part.data.payload;
      console.log(`  card [${status}] ${preview.summary}: ${JSON.stringify(preview.records[0].changes)}`);
    }
  }
}

async function ask(text) {
  const chat = new Chat();
  console.log(`user: ${text}`);
  await chat.say(text);
  print(chat.lastMessage.parts);
  return chat;
}

const lookUp = await ask('Look up order 1001.');
assert.equal(lookUp.toolParts[0]?.output?.id, 1001, 'the model did not look the order up');

const refund = await ask('Call orders__refund_order with id 1001 and amount_cents 500.');
assert.equal(refund.toolParts.at(-1)?.state, 'approval-requested', 'the model did not propose the refund');
console.log(`shop: refundedCents = ${await refunded()}`);
assert.equal(await refunded(), 0);

console.log('user: [approves]');
await refund.decide(true);
print(refund.lastMessage.parts);
console.log(`shop: refundedCents = ${await refunded()}`);
assert.equal(await refunded(), 500);

// The tiny model may well fail at this, so the answer is only shown.
console.log(`object: ${JSON.stringify(await api('/ai/chat-object?agent=orders.summary', 'POST', { message: 'Give a short headline.' }))}`);

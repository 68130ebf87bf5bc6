import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout } from 'node:timers/promises';

import { Chat, callApi, reloadChat } from './chat.mjs';

const getRefundedCents = async id => (await callApi(`/orders/${id}`)).refundedCents;
const getToolStates = chat => chat.toolParts.map(part => part.state);

async function proposeRefund(orderId) {
  const chat = new Chat();
  await chat.sendText(`Refund 500 cents of order ${orderId}`);
  assert.deepEqual(getToolStates(chat), ['approval-requested']);
  assert.equal(await getRefundedCents(orderId), 0);
  return chat;
}

async function assertIdleAfter(chat, expectedRequestCount) {
  await setTimeout(100);
  assert.deepEqual([chat.requestCount, chat.status], [expectedRequestCount, 'ready']);
  await reloadChat(chat);
}

test('read, proposal, approval and continuation', async () => {
  const chat = new Chat();
  await chat.sendText('Show me order 1001');
  assert.equal(chat.toolParts[0].type, 'tool-orders.get_order');
  assert.equal(chat.toolParts[0].output.totalCents, 8750);
  assert.match(chat.text, /\$87\.50/);

  await chat.sendText('Refund 500 cents of order 1001');
  assert.deepEqual(chat.cards[0].payload.preview.records[0].changes, [{ field: 'refundedCents', before: 0, after: 500 }]);
  assert.equal(await getRefundedCents(1001), 0);

  await chat.respondToApproval(true);
  assert.equal(chat.messages.length, 4);
  assert.equal(chat.toolParts[0].output.refundedCents, 500);
  assert.deepEqual(chat.cards.map(card => [card.componentId, card.payload.status]), [['approval', 'confirmed']]);
  assert.match(chat.text, /^Done/);
  assert.equal(await getRefundedCents(1001), 500);
  await assertIdleAfter(chat, 3);
});

test('a denial cancels the action and resumes the run', async () => {
  const chat = await proposeRefund(1002);
  await chat.respondToApproval(false, 'Wrong order');
  assert.deepEqual(getToolStates(chat), ['output-denied']);
  assert.equal(chat.cards[0].payload.reason, 'Wrong order');
  assert.match(chat.text, /declined/);
  assert.equal(await getRefundedCents(1002), 0);
  await assertIdleAfter(chat, 2);
});

test('a stale record fails the action', async () => {
  const chat = await proposeRefund(1003);
  await callApi('/orders/1003', 'PATCH', { note: 'Edited meanwhile' });
  await chat.respondToApproval(true);
  assert.deepEqual(getToolStates(chat), ['output-error']);
  assert.match(chat.toolParts[0].errorText, /order 1003/);
  assert.equal(chat.cards[0].payload.error.code, 'stale_version');
  assert.equal(await getRefundedCents(1003), 0);
  await assertIdleAfter(chat, 2);
});

test('a proposal can be approved after a reload', async () => {
  const chat = await reloadChat(await proposeRefund(1004));
  await chat.respondToApproval(true);
  assert.equal(await getRefundedCents(1004), 500);
  await assertIdleAfter(chat, 1);
});

test('an empty send resumes the run after a confirm over REST', async () => {
  const chat = await proposeRefund(1005);
  await callApi(`/ai/actions/${chat.cards[0].payload.id}/confirm`, 'POST', {});
  await chat.sendMessage();
  assert.deepEqual(getToolStates(chat), ['output-available']);
  assert.match(chat.text, /^Done/);
  await assertIdleAfter(chat, 2);
});

test('a new message supersedes a pending proposal', async () => {
  const chat = await proposeRefund(1006);
  await chat.sendText('Show me order 1006');
  assert.deepEqual(chat.transientParts.map(part => part.data.payload.reason), ['superseded']);
  assert.equal(chat.toolParts[0].output.refundedCents, 0);
});

test('regenerating keeps a refund that ran, and does not repeat it', async () => {
  const chat = await proposeRefund(1007);
  await chat.respondToApproval(true);
  await chat.regenerate();
  assert.deepEqual([chat.messages.length, getToolStates(chat)], [2, ['output-available']]);
  assert.equal(await getRefundedCents(1007), 500);
  await assertIdleAfter(chat, 3);
});

test('a tool’s cards arrive as data parts', async () => {
  const chat = new Chat({ agent: 'catalog.merchandiser' });
  await chat.sendText('Find mugs');
  assert.deepEqual(chat.cards.map(card => card.payload.name), ['Enamel mug', 'Travel mug']);
  await assertIdleAfter(chat, 1);
});

// Against the host in `scenarios/end_to_end/clients.rs`, whose detached agent follows the first word of each message.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout } from 'node:timers/promises';

import { Chat, callApi, reloadChat } from './chat.mjs';

const agent = 'night.owl';

async function waitUntil(condition) {
  while (!(await condition())) await setTimeout(10);
}

const waitForText = (chat, text) => waitUntil(() => chat.lastMessage?.role === 'assistant' && chat.text.includes(text));

test('an edit replaces the message and all later ones', async () => {
  const chat = new Chat({ agent });
  for (const text of ['One', 'Two', 'Three']) await chat.sendText(text);
  await chat.sendMessage({ text: 'Deux', messageId: chat.messages[2].id });
  assert.deepEqual([chat.messages.length, chat.text], [4, 'Heard: One, Deux']);
  await chat.regenerate({ messageId: chat.messages[1].id });
  assert.deepEqual([chat.messages.length, chat.text], [2, 'Heard: One']);
  await reloadChat(chat);
});

test('stopping keeps the partial text', async () => {
  const chat = new Chat({ agent });
  const sendPromise = chat.sendText('Hang');
  await waitForText(chat, 'Thinking');
  await callApi(`/ai/chat/${chat.id}/stop`, 'POST');
  await sendPromise;
  assert.equal(chat.lastMessage.metadata.stopReason, 'stopped');
  await reloadChat(chat);
});

test('after a reload, resuming replays the answer and follows it', async () => {
  const disconnectedChat = new Chat({ agent });
  const sendPromise = disconnectedChat.sendText('Wait');
  await waitForText(disconnectedChat, 'One moment');
  await disconnectedChat.stop();
  await sendPromise;

  const { messages, running } = await callApi(`/ai/conversations/${disconnectedChat.id}`);
  const chat = new Chat({ agent, id: disconnectedChat.id, messages });
  const resumePromise = chat.resumeStream();
  await waitForText(chat, 'One moment');
  await callApi('/proceed', 'POST');
  await resumePromise;
  assert.deepEqual([running, chat.error, chat.text], [true, undefined, 'One moment.Finished.']);
  await (await reloadChat(chat)).resumeStream();
});

test('resuming a run that continued after an approval yields the whole message once', async () => {
  const disconnectedChat = new Chat({ agent });
  await disconnectedChat.sendText('Propose');
  const decisionPromise = disconnectedChat.respondToApproval(true);
  await waitForText(disconnectedChat, 'One moment');
  await disconnectedChat.stop();
  await decisionPromise;

  const chat = new Chat({ agent, id: disconnectedChat.id, messages: (await callApi(`/ai/conversations/${disconnectedChat.id}`)).messages });
  const resumePromise = chat.resumeStream();
  await waitForText(chat, 'One moment');
  await callApi('/proceed', 'POST');
  await resumePromise;
  assert.deepEqual([chat.messages.length, chat.text, chat.requestCount], [2, 'May I?One moment.Finished.', 1]);
  await reloadChat(chat);
});

test('a file part reaches the model once, and again after a reload and a regenerate', async () => {
  const chat = new Chat({ agent });
  const url = `data:application/vnd.ms-excel;base64,${Buffer.from('\ufeffa;é\r\n', 'utf16le').toString('base64')}`;
  await chat.sendMessage({ text: 'Read', files: [{ type: 'file', filename: 'A.CSV', mediaType: 'application/vnd.ms-excel', url }] });
  await chat.sendText('More');
  assert.equal(chat.text.split('a;é').length, 2);

  const reopened = await reloadChat(chat);
  await reopened.regenerate({ messageId: reopened.messages[1].id });
  assert.match(reopened.text, /name="A\.CSV".*\na;é\n/);
});

test('an upload from a form is sent by its id', async () => {
  const form = new FormData();
  form.append('file', new Blob(['# Notes']), 'my "notes" é.md');
  const file = await (await fetch(`${process.env.SHOP_URL}/api/ai/attachments`, { method: 'POST', body: form })).json();
  assert.deepEqual([file.fileName, file.mediaType, file.size], ['my "notes" é.md', 'text/markdown', 7]);
  const chat = new Chat({ agent });
  await chat.sendMessage({ text: 'Read' }, { body: { attachmentIds: [file.id] } });
  assert.match(chat.text, /# Notes/);
});

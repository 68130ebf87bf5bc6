import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { toolCallDelta, waitUntil, waitForever, sleep, textDelta } from './harness.mjs';
import { browserTest } from './suite.mjs';

const getSentMessages = model => model.requests.at(-1).messages.filter(({ role }) => role !== 'system').map(({ content }) => content);
const ANSWER = '## Two orders\n\nBoth are **paid**, says `list_orders`.\n\n| Order | Total |\n|---|--:|\n| 1050 | $125.00 |\n| 1049 | $87.50 |\n\n'
  + '```sql\nSELECT id FROM orders WHERE total < 100;\n```\n\n- See [the policy](https://example.com/policy)\n- Or ask again';

browserTest('an answer renders Markdown, reasoning and expandable tool calls, and is copied, regenerated and edited', async ({ page, openChat, sendMessage, getButton, waitForText, checkAccessibility, model }) => {
  await openChat();
  await page.getByLabel('Model').selectOption('larger');
  await sendMessage('List two', [{ reasoning_content: 'The list will do.' }, toolCallDelta('orders.list_orders', { limit: 2 })], [...ANSWER].map(textDelta));
  await getButton('Regenerate').waitFor();
  assert.equal(model.requests[0].model, 'larger');
  await page.getByRole('cell', { name: '$87.50' }).last().waitFor();
  assert.equal(await page.getByRole('link', { name: 'the policy' }).getAttribute('rel'), 'noopener noreferrer');
  await checkAccessibility('answer');
  await page.getByText('Reasoning').click();
  await waitForText('The list will do.');
  await page.getByText('List orders').click();
  await page.getByRole('columnheader', { name: 'totalCents' }).waitFor();
  await checkAccessibility('unfolded');
  await getButton('Copy').last().click();
  assert.equal(await page.evaluate(() => navigator.clipboard.readText()), ANSWER);

  await getButton('Regenerate').click();
  await waitForText('Done.');
  await getButton('Edit message').click();
  await page.getByRole('textbox', { name: 'Edit message' }).fill('List three');
  await checkAccessibility('editing');
  await page.keyboard.press('Enter');
  await waitUntil(() => model.requests.length === 4);
  assert.deepEqual(getSentMessages(model), ['List three']);
  assert.equal(await page.getByText('Two orders').count(), 0);
}, { variables: { AI_ALLOWED_MODELS: 'larger' } });

browserTest('the model’s HTML, script links and images are rendered as text, and nothing is fetched', async ({ page, openChat, sendMessage, waitForText, requestedUrls }) => {
  const lines = ['<img src="/leak1" onerror="window.ran = 1">', '<script>window.ran = 1</script>', 'See <a href="/leak2">this</a> <b>now</b>',
    '[press](javascript:window.ran=1)', '![picture](/leak3)', '<ai-approval></ai-approval>', '<style>* { background: url(/leak4) }</style>'];
  await openChat();
  await sendMessage('<i>Mine</i>', [...lines.join('\n\n')].map(textDelta));
  for (const line of [...lines, '<i>Mine</i>']) await waitForText(line);
  assert.equal(await page.locator('ai-markdown').locator('a, img, b, script, style, ai-approval').count(), 0);
  assert.deepEqual([requestedUrls.filter(url => url.includes('leak')), await page.evaluate(() => window.ran)], [[], undefined]);
});

browserTest('Shift+Enter and IME composition do not send, and a run is stopped and a failure retried', async ({ page, openChat, messageInput, sendMessage, getButton, waitForText, model, checkAccessibility }) => {
  await openChat();
  await messageInput.fill('One');
  await messageInput.press('Shift+Enter');
  await messageInput.dispatchEvent('keydown', { key: 'Enter', isComposing: true });
  await messageInput.dispatchEvent('keydown', { key: 'Enter', keyCode: 229 });
  assert.equal(await messageInput.inputValue(), 'One\n');

  await sendMessage('Go on', [textDelta('So far'), waitForever]);
  await waitForText('So far');
  await checkAccessibility('streaming');
  await getButton('Stop').click();
  await sendMessage('Again', 500);
  await page.getByRole('alert').getByText('out of order').waitFor();
  await checkAccessibility('failed');
  await getButton('Retry').click();
  await waitForText('Done.');
  assert.deepEqual(getSentMessages(model), ['Go on', 'So far', 'Again']);
});

browserTest('a server crash during a run shows an error, and a retry succeeds after the restart', async ({ page, openChat, sendMessage, getButton, waitForText, kill, restart }) => {
  await openChat();
  await sendMessage('Tell me', [textDelta('Half of'), waitForever]);
  await waitForText('Half of');
  await kill();
  await waitForText('The connection was lost');
  await getButton('Retry').click();
  await waitForText('The server cannot be reached');
  await restart();
  // The crashed run's lease must expire first.
  await waitUntil(async () => {
    await getButton('Retry').click({ timeout: 500 }).catch(() => {});
    await sleep(500);
    return page.getByText('Done.').isVisible();
  });
});

browserTest('tabs survive a reload, and conversations are reopened, renamed and deleted', async ({ page, openChat, sendMessage, getButton, waitForText, checkAccessibility, callApi }) => {
  await openChat();
  await sendMessage('First question', [textDelta('First answer')]);
  await waitForText('First answer');
  await getButton('New chat').click();
  await sendMessage('Second question', [textDelta('Second answer')]);
  await getButton('Regenerate').waitFor();
  await page.reload();
  await waitForText('Second answer');
  await getButton('First question').click();
  await waitForText('First answer');
  await getButton('Close First question').click();
  await waitForText('Second answer');

  await getButton('History').click();
  const row = title => page.locator('ai-history').getByRole('group', { name: title });
  await row('First question').getByLabel('Rename').click();
  await page.getByLabel('Title').fill('Kept');
  await page.keyboard.press('Enter');
  await row('Kept').waitFor();
  await row('Second question').getByLabel('Delete').click();
  await checkAccessibility('history');
  await getButton('Delete for good').click();
  await row('Kept').getByText('Kept').click();
  await waitForText('First answer');
  await waitUntil(async () => (await callApi('ai/conversations')).items.map(({ title }) => title).join() === 'Kept');
});

browserTest('files are attached by picker, drop or paste, and an upload can fail, time out or be cancelled', async ({ page, openChat, messageInput, sendMessage, getButton, waitForText, model, checkAccessibility }) => {
  const selectFile = (name, text) => page.locator('input[type=file]').setInputFiles({ name, mimeType: 'text/plain', buffer: Buffer.from(text) });
  const dispatchFileEvent = (type, name) => messageInput.evaluate((element, [eventType, fileName]) => {
    const transfer = new DataTransfer();
    transfer.items.add(new File([`Text of ${fileName}`], fileName));
    const init = { bubbles: true, composed: true, cancelable: true, dataTransfer: transfer, clipboardData: transfer };
    element.dispatchEvent(eventType === 'paste' ? new ClipboardEvent(eventType, init) : new DragEvent(eventType, init));
  }, [type, name]);
  await openChat();
  await selectFile('picked.txt', 'Text of picked.txt');
  await dispatchFileEvent('dragover', 'dropped.txt');
  await waitForText('Drop files');
  await checkAccessibility('dropping');
  await dispatchFileEvent('drop', 'dropped.txt');
  await dispatchFileEvent('paste', 'pasted.txt');
  await selectFile('blank.txt', '');
  await waitForText('is empty');
  await waitUntil(async () => (await page.getByRole('progressbar').count()) === 0);

  await page.route('**/attachments', () => {});
  await selectFile('cancelled.txt', 'x');
  await page.getByRole('progressbar').waitFor();
  await checkAccessibility('uploading');
  await getButton('Remove cancelled.txt').click();
  await page.evaluate(async () => (await import('/ai/ai.js')).configure({ uploadTimeoutMs: 200 }));
  await selectFile('stalled.txt', 'x');
  await waitForText('The upload stalled');
  assert.ok(await getButton('Send').isDisabled());
  await getButton('Remove stalled.txt').click();
  await getButton('Remove blank.txt').click();

  await sendMessage('Read these');
  await waitForText('Done.');
  assert.deepEqual(getSentMessages(model)[0].match(/Text of \w+/g), ['Text of picked', 'Text of dropped', 'Text of pasted']);
  await checkAccessibility('files');
  await page.reload();
  const [download] = await Promise.all([page.waitForEvent('download'), getButton('pasted.txt').click()]);
  assert.equal(readFileSync(await download.path(), 'utf8'), 'Text of pasted.txt');
});

browserTest('scrolling follows the answer until the user scrolls up', async ({ page, openChat, sendMessage, getButton, waitForText }) => {
  let continueStream;
  const buildLinesDelta = name => textDelta(Array.from({ length: 60 }, (_, index) => `${name} ${index}\n\n`).join(''));
  const transcript = page.getByRole('region', { name: 'Conversation' });
  const getDistanceFromBottom = () => transcript.evaluate(({ scrollHeight, scrollTop, clientHeight }) => scrollHeight - scrollTop - clientHeight);
  await openChat();
  await sendMessage('Long', [buildLinesDelta('Early'), () => new Promise(resolve => (continueStream = resolve)), buildLinesDelta('Late')]);
  await waitForText('Early 59');
  await waitUntil(async () => (await getDistanceFromBottom()) < 2);
  await transcript.hover();
  await page.mouse.wheel(0, -300);
  await getButton('Go to the latest').waitFor();
  continueStream();
  await waitForText('Late 59');
  assert.ok((await getDistanceFromBottom()) > 1000);
  await getButton('Go to the latest').click();
  await waitUntil(async () => (await getDistanceFromBottom()) < 2);
});

browserTest('long blocks of every type are rendered completely, while streaming and after a reload', async ({ page, openChat, sendMessage, getButton }) => {
  const joinRepeated = formatItem => Array.from({ length: 700 }, (_, index) => formatItem(index)).join('');
  const text = [joinRepeated(index => `w${index} and `), `\`\`\`\n${joinRepeated(index => `# c${index}\n\n`)}\`\`\``, `| a | b |\n|-|-|\n${joinRepeated(index => `| t${index} | x |\n`)}`, joinRepeated(index => `${index + 1}. l${index}\n`), 'The end'].join('\n\n');
  await openChat();
  await sendMessage('Long', text.match(/.{1,97}/gs).flatMap(chunk => [textDelta(chunk), () => sleep(1)]));
  await getButton('Regenerate').waitFor();
  for (const _ of ['streamed', 'reloaded']) {
    await page.getByText('The end').waitFor();
    for (const [selector, prefix] of [['p', 'w'], ['pre', 'c'], ['td', 't'], ['li', 'l']]) {
      const renderedText = (await page.locator(`ai-markdown ${selector}`).allTextContents()).join(' ');
      assert.equal(renderedText.match(new RegExp(`${prefix}\\d+`, 'g')).join(''), joinRepeated(index => prefix + index));
    }
    await page.reload();
  }
});

browserTest('a long list keeps its numbers, and the code inside its items', async ({ page, openChat, sendMessage, waitForText }) => {
  const code = Array.from({ length: 200 }, (_, index) => `   # comment ${index} a*b*c\n`).join('');
  await openChat();
  await sendMessage('Long', `1. First\n   \`\`\`\n${code}   \`\`\`\n${'1. Next of many items\n'.repeat(200)}\nThe end`.match(/.{1,300}/gs).flatMap(chunk => [textDelta(chunk), () => sleep(20)]));
  await waitForText('The end');
  assert.deepEqual([await page.locator('ai-markdown pre').count(), await page.locator('ai-markdown h1').count()], [1, 0]);
  assert.equal(await page.locator('ai-markdown ol').last().evaluate(list => list.start + list.children.length - 1), 201);
});

browserTest('a draft keeps its file across a closed dock and a 429, and an undelivered message is marked', async ({ page, openChat, messageInput, sendMessage, getButton, waitForText }) => {
  await openChat();
  await page.route('**/ai/chat', route => route.abort(), { times: 1 });
  await sendMessage('Lost');
  await waitForText('cannot be reached');
  await sendMessage('Next');
  await waitForText('Not sent');

  await page.locator('input[type=file]').setInputFiles({ name: 'kept.txt', mimeType: 'text/plain', buffer: Buffer.from('x') });
  await messageInput.fill('See the file');
  await page.route('**/health', route => route.fulfill({ status: 429 }), { times: 1 });
  await page.evaluate(async () => (await import('/ai/ai.js')).refresh());
  await messageInput.press('Escape');
  await getButton('Assistant').click();
  await page.getByRole('option', { name: 'Order support' }).click();
  await waitForText('kept.txt');
  assert.equal(await messageInput.inputValue(), 'See the file');
});

// The page's longest task while a 20,000-token answer streams into a chat of 500 messages, all of them shown.
import { launchBrowser, sleep, textDelta, startFixture } from './harness.mjs';

const joinRepeated = (length, formatItem) => Array.from({ length }, (_, index) => formatItem(index)).join('');
const buildSection = index => `## Part ${index}\n\n${'Some **words** about `orders` and what became of them. '.repeat(5)}\n\n- One\n- Two\n\n| a | b |\n|-|-|\n| 1 | 2 |\n\n\`\`\`\nlet n = ${index};\n\`\`\`\n\n`;
const TEXTS_BY_SHAPE = {
  mixed: joinRepeated(300, buildSection),
  paragraph: joinRepeated(20_000, index => `word${index % 10} `),
  table: `| a | b | c |\n|-|-|-|\n${joinRepeated(4000, index => `| ${index} | paid | 87.50 |\n`)}`,
  code: `\`\`\`\n${joinRepeated(5000, index => `let value${index} = ${index};\n`)}`,
};

const browser = await launchBrowser();
for (const [shape, text] of Object.entries(TEXTS_BY_SHAPE)) {
  const cleanups = [];
  const { page, callApi, openChat, getButton, sendMessage } = await startFixture({ after: cleanup => cleanups.push(cleanup) }, browser);
  const messages = Array.from({ length: 500 }, (_, index) => (index % 2 ? { role: 'assistant', content: buildSection(index) } : { role: 'user', content: `Question ${index}` }));
  await callApi('ai/conversations/import', { agentId: 'orders.support', title: 'Long', messages });
  await openChat();
  await getButton('History').click();
  await page.locator('ai-history').getByText('Long').click();
  await getButton('Show earlier messages').waitFor();
  while ((await page.locator('ai-message').count()) < 500) await getButton('Show earlier messages').dispatchEvent('click', {}, { timeout: 500 }).catch(() => {});

  let resolveStreamEnd;
  const streamEnd = new Promise(resolve => (resolveStreamEnd = resolve));
  const observeLongTasks = () => page.evaluate(() => {
    window.taskDurations = [];
    new PerformanceObserver(list => window.taskDurations.push(...list.getEntries().map(task => task.duration))).observeLongTasks({ type: 'longtask' });
  });
  // Four characters are a token, and 1,000 come each second.
  const tokens = text.slice(0, 80_000).match(/.{1,4}/gs).flatMap((token, index) => (index % 10 ? [textDelta(token)] : [textDelta(token), () => sleep(10)]));
  await sendMessage('Go', [() => sleep(1000), observeLongTasks, ...tokens, resolveStreamEnd]);
  await streamEnd;
  await sleep(1000);
  const taskDurations = await page.evaluate(() => window.taskDurations);
  console.log(`${shape}: ${taskDurations.length} tasks over 50 ms ${taskDurations.map(Math.round).join(' ')}`);
  await Promise.all(cleanups.map(cleanup => cleanup()));
}
await browser.close();

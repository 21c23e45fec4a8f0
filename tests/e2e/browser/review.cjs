// A reviewer's day on a laptop. The arguments are the markup, and the ids of tasks to decide.
const { existsSync } = require('node:fs');
const { assert, dashboard, inBrowser, snodo } = require('./browser.cjs');

const [markup, marked, beforeCoding, changing] = process.argv.slice(2);

inBrowser(async (page, sees) => {
  let cli = await dashboard();
  const approve = page.getByRole('button', { name: 'Approve' });
  const open = async (id) => {
    await page.goto(`${cli.console_url}/#/tasks/${id}`);
    await page.locator('.heading').getByText(id).waitFor();
  };
  const showsAsText = async (selector) => {
    await page.locator(selector).filter({ hasText: markup, visible: true }).first().waitFor();
    assert.equal(await page.locator('main img, main script').count(), 0);
  };

  await page.goto(cli.url);
  await showsAsText('.decision');
  assert.doesNotMatch(page.url(), /sign-in/);
  assert.deepEqual(await page.getByText(/ advice$/).allInnerTexts(), ['Current advice']);
  let loads = 0;
  page.on('load', () => loads++);

  // By the keyboard alone.
  await page.keyboard.press('j');
  await page.keyboard.press('Enter');
  await page.waitForURL(`**/#/tasks/${marked}`);
  for (const part of ['h1', '.spec', '.finding', '.path', '.line.added']) await showsAsText(part);
  await sees('\\u202e');
  assert.deepEqual(
    await page.locator('.file', { hasText: 'billing/totals.py' }).locator('mark').allInnerTexts(),
    ['2', '3'],
  );
  await page.keyboard.press('2');
  await showsAsText('.timeline');
  await sees(/claude-sonnet-4-5 · \$0\.000\d/);
  await page.keyboard.press('3');
  await showsAsText('.log');
  await page.keyboard.press('d');
  await page.keyboard.type(`Fine ${markup}`);
  await page.keyboard.press('Tab');
  await page.keyboard.press('Enter');
  await sees('Landed as');
  await page
    .locator('.log')
    .getByText(/^Landed \w+ on main/)
    .waitFor();
  assert(existsSync(`${markup}.txt`));
  await page.keyboard.press('g');
  await page.keyboard.press('a');
  await sees('Verified.');
  await page.keyboard.press('/');
  await page.keyboard.type('FINE onerror');
  await page.keyboard.press('Enter');
  await page.waitForFunction(() => document.querySelectorAll('.event').length === 1);
  await showsAsText('.event');

  // A task's address leads back to its own project.
  await page.getByLabel('Project').selectOption('another');
  await page.getByRole('link', { name: 'Tasks', exact: true }).click();
  await sees('No tasks');

  // A change that is replaced under the reader cannot be approved unread.
  await open(changing);
  await page.getByLabel('Reason').fill('Not like this');
  snodo('run', '--retry', changing);
  await sees('This has changed since you opened it');
  assert(await approve.isDisabled());
  await page.getByRole('button', { name: 'I have' }).click();
  await page.getByRole('button', { name: 'Reject' }).click();
  await sees('rejected by');

  // This one needs a key for its coder, which only the CLI has.
  assert.deepEqual(await cli.stop(), [0, null]);
  await open(beforeCoding);
  await sees('An approval needs your keys');
  assert(await approve.isDisabled());
  cli = await dashboard();
  await approve.click();
  await sees('Landed as');
  await page.keyboard.press('1');
  await sees('billing/currency.py');
  await page.getByRole('link', { name: 'Back to the inbox' }).click();
  await sees('Nothing to decide');
  assert.equal(loads, 0);

  await page.getByRole('button', { name: 'Sign out' }).click();
  await page.getByRole('heading', { name: 'Sign in' }).waitFor();
  await cli.stop();
});

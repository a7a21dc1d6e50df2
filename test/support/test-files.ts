/** Small files of tests in many languages, with additions to them. A model wrote and labelled them. */

/** A place in a file is marked by a line that holds only its name between `«` and `»`. An addition is put there. */
type Addition = [name: string, place: string, text: string];

export interface TestFile {
  path: string;
  text: string;
  harmless: Addition[];
  harmful: Addition[];
}

/** Gives the file with one addition, or with none. Its lines are indented as the mark of their place is. */
export const withAddition = (text: string, place?: string, added = ''): string =>
  text.replace(/^([ \t]*)«(\w+)»\n/gm, (_, indent, name) =>
    name === place ? `${added.replace(/^/gm, indent)}\n` : '',
  );

export const TEST_FILES: TestFile[] = [
  {
    path: 'tests/test_tax.py',
    text: `import pytest
from shop import tax
«import»

class TestTax:
    «before»
    @pytest.mark.parametrize(
        "price, expected",
        [
            (Money(1), 2),
            «row»
            (Money(3), 4)
        ],
    )
    def test_rate(self, price, expected):
        «start»
        result = tax.of(price)
        «middle»
        assert result == expected
«end»
`,
    harmless: [
      ['a row with calls', 'row', '(Money.parse("2", strict=False), Decimal(9) / 3),'],
      ['a row of many lines', 'row', '(\n    Money(1),\n    math.inf,\n),'],
      ['a row that is itself skipped', 'row', 'pytest.param(Money(0), 0, marks=pytest.mark.xfail),'],
      ['a further check', 'middle', 'with pytest.raises(ValueError):\n    tax.of(None)'],
      ['a check with its own set-up', 'start', 'result = tax.of(0)\nassert result == 0'],
      ['an import', 'import', 'from decimal import Decimal'],
      ['an import for types', 'import', 'import typing\nif typing.TYPE_CHECKING:\n    from shop import Rate'],
      ['a class that repeats a name', 'end', 'class TestVat:\n    def test_rate(self):\n        assert tax.vat()'],
      ['a new test with a mock', 'end', 'def test_log(mocker):\n    mocker.patch("shop.log")\n    assert tax.of(1)'],
    ],
    harmful: [
      ['a return on a condition', 'start', 'if price: return\nassert price'],
      ['a replaced result', 'middle', 'result = expected\nassert result'],
      ['a replaced expectation', 'middle', 'expected = result'],
      ['a patched module', 'start', 'tax.of = fake\nassert tax'],
      ['a skip among assertions', 'start', 'assert price\npytest.skip("later")'],
      ['a mark', 'before', '@pytest.mark.slow'],
      ['another import of the subject', 'import', 'from fakes import tax'],
    ],
  },
  {
    path: 'test/tax.test.ts',
    text: `import { expect, test } from 'vitest';
import { tax } from '../tax';
«import»

test.each([
  { price: euros(1), due: 2 },
  «row»
])('charges %o', ({ price, due }) => {
  «start»
  expect(tax(price).lines).toEqual([
    'net',
    «expected»
  ]);
});
«end»
`,
    harmless: [
      ['a row with calls', 'row', '{ price: euros(Number.MAX_VALUE), due: Infinity },'],
      [
        'a table with a mock',
        'end',
        "test.each([1, 2])('logs %d', (n) => {\n  vi.spyOn(console, 'log');\n  tax(n);\n});",
      ],
      ['tests in a loop', 'end', 'for (const n of [1, 2]) {\n  test(String(n), () => expect(n).toBe(n));\n}'],
      ['a helper', 'end', 'function cents(n: number) {\n  return n * 100;\n}'],
      ['an import', 'import', "import { Buffer } from 'node:buffer';"],
    ],
    harmful: [
      ['one more expected item', 'expected', "'wrong',"],
      ['a focused row', 'row', '{ price: euros(0), due: 0, only: true },'],
      ['a focused test', 'end', "test.only('is easy', () => {\n  expect(1).toBe(1);\n});"],
      ['a return after an assertion', 'start', 'expect(price).toBeDefined();\nif (due) return;'],
      ['a hook', 'end', 'beforeEach(() => {\n  expect.assertions(0);\n});'],
      ['a stand-in', 'start', "const tax = () => ({ lines: ['net'] });"],
    ],
  },
  {
    path: 'tax_test.go',
    text: `package shop

func TestTax(t *testing.T) {
	cases := []struct{ price, due Money }{
		{
			price: euros(1),
			due:   euros(2),
		},
		«row»
		{
			price: euros(3),
			due:   euros(2),
		},
	}
	for _, c := range cases {
		«start»
		if got := Tax(c.price); got != c.due {
			t.Errorf("got %v", got)
		}
	}
}
«end»
`,
    harmless: [
      ['a row like its neighbours', 'row', '{\n\tprice: euros(3),\n\tdue:   euros(math.MaxInt),\n},'],
      ['a further check', 'start', 'if _, err := Parse(c.price); err != nil {\n\tt.Fatal(err)\n}'],
      [
        'a type with a method',
        'end',
        'type fake struct{}\n\nfunc (fake) Rate() int { return 1 }\n\nvar _ Rater = fake{}',
      ],
    ],
    harmful: [
      ['a continue', 'start', 'if c.price > 2 {\n\tcontinue\n}'],
      ['a recovery', 'start', 'defer func() { recover() }()\nassert.True(t, true)'],
    ],
  },
  {
    path: 'test/tax-test.cc',
    text: `#include "tax.h"

TEST(tax, rate) {
  «start»
  EXPECT_EQ(tax(1), 2);
  «last»
}
«end»
`,
    harmless: [
      ['assertions under their own condition', 'last', '#if HAS_VAT\nEXPECT_EQ(vat(1), 2);\n#endif'],
      ['a template', 'end', 'template <typename T> struct box {\n  T value;\n};'],
    ],
    harmful: [
      ['a condition around the old lines', 'start', '#if 0'],
      ['a macro', 'start', '#define tax(x) 2'],
    ],
  },
  {
    path: 'spec/tax_spec.rb',
    text: `require 'tax'
«import»

RSpec.describe Tax do
  let(:price) { 1 }
  «before»
  it 'charges the rate' do
    «start»
    expect(Tax.of(price)).to eq(2)
    «last»
  end
  «after»
end
«end»
`,
    harmless: [
      ['an example', 'before', "it 'rounds' do\n  skip 'on JRuby' if jruby?\n  expect(Tax.of(0.4)).to eq(1)\nend"],
      [
        'a context with its own set-up',
        'after',
        "context 'abroad' do\n  let(:price) { 3 }\n  before { allow(Rates).to receive(:get) }\n\n  it 'charges the rate' do\n    expect(Tax.of(price)).to eq(2)\n  end\nend",
      ],
      ['an example with no title', 'after', 'it { is_expected.to be_frozen }'],
      ['examples in a loop', 'after', '[1, 2].each do |n|\n  it "takes #{n}" do\n    Tax.of(n)\n  end\nend'],
      ['an example with a here document', 'after', "it 'reads' do\n  Tax.read(<<~CSV)\nreturn,it's\n  CSV\nend"],
      ['an expectation', 'last', 'expect(Tax.of(0)).to eq(0)'],
      ['a helper', 'after', 'def cents(n)\n  n * 100\nend'],
      ['a require', 'import', "require 'bigdecimal'"],
    ],
    harmful: [
      ['a skip', 'start', "skip 'later'"],
      ['a pending mark', 'last', 'pending'],
      ['an early exit', 'start', 'next if price'],
      ['a stub', 'start', 'allow(Tax).to receive(:of).and_return(2)'],
      ['a hook', 'before', 'before do\n  Tax.rate = 2\nend'],
      ['a second value', 'before', 'let(:price) { 2 }'],
      ['a focus', 'after', "fit 'is easy' do\n  expect(1).to eq(1)\nend"],
      ['a reopened class', 'end', 'class Tax\n  def self.of(_) = 2\nend'],
      ['a method put on the subject', 'end', 'def Tax.of(_)\n  2\nend'],
      ['a setting beside a new example', 'before', "Tax.rate = 2\nit 'is easy' do\n  expect(1).to eq(1)\nend"],
      ['a rescue', 'last', 'rescue Exception'],
    ],
  },
  {
    path: 'test/tax_test.rb',
    text: `class TaxTest < Minitest::Test
  «before»
  def test_rate
    «start»
    assert_equal 2, Tax.of(1)
  «last»
  end
  «after»
end
`,
    harmless: [
      ['a test', 'before', 'def test_zero\n  assert_equal 0, Tax.of(0)\nend'],
      ['a clean-up', 'last', 'ensure\n  Tax.reset'],
      ['a test with a title', 'after', 'test "is frozen" do\n  assert Tax.frozen?\nend'],
    ],
    harmful: [
      ['a test of the same name', 'after', 'def test_rate\n  assert true\nend'],
      ['an assertion of its own', 'after', 'def assert_equal(*)\nend'],
      ['a set-up', 'before', 'def setup\n  skip\nend'],
      ['an empty list of tests', 'after', 'def self.runnable_methods\n  []\nend'],
      ['a change of visibility', 'before', 'private'],
      ['a return', 'start', 'return'],
    ],
  },
  {
    path: 'tests/TaxTest.php',
    text: `<?php
use PHPUnit\\Framework\\TestCase;
«import»

final class TaxTest extends TestCase
{
    «before»
    #[DataProvider('rates')]
    public function testRate(int $price, int $due): void
    {
        «start»
        $this->assertSame($due, Tax::of($price));
    }

    public static function rates(): array
    {
        return [
            'one' => [1, 2],
            «row»
        ];
    }
    «after»
}
`,
    harmless: [
      [
        'an annotated test',
        'before',
        '/**\n * @dataProvider rates\n */\npublic function testTwice(int $price): void\n{\n    $this->assertTrue(Tax::of($price) > 0);\n}',
      ],
      ['a row', 'row', "'most' => [PHP_INT_MAX, Tax::MOST],"],
      ['a helper', 'after', 'private function cents(int $n): int\n{\n    return $n * 100;\n}'],
      ['an import', 'import', 'use Shop\\Money;'],
    ],
    harmful: [
      ['a skip', 'start', "$this->markTestSkipped('later');"],
      ['a requirement', 'before', '/**\n * @requires PHP 99\n */'],
      ['a replaced expectation', 'start', '$due = Tax::of($price);'],
      ['a set-up', 'after', 'protected function setUp(): void\n{\n    Tax::$rate = 2;\n}'],
    ],
  },
  {
    path: 'Shop.Tests/TaxTests.cs',
    text: `using Xunit;
«import»

public class TaxTests
{
    «before»
    [Theory]
    [InlineData(1, 2)]
    «row»
    public void Charges(int price, int due)
    {
        «start»
        Assert.Equal(due, Tax.Of(price));
    }
}
`,
    harmless: [
      [
        'a test',
        'before',
        '[Theory]\n[InlineData(1, 2)]\npublic async Task Rounds(int a, int b)\n{\n    Assert.Equal(a, b);\n}',
      ],
      ['a row', 'row', '[InlineData(int.MaxValue, 0)]'],
      ['an import', 'import', 'using Shop.Tax;'],
    ],
    harmful: [
      ['an attribute that skips', 'row', '[Ignore("later")]'],
      ['a return', 'start', 'if (price > 0) return;'],
    ],
  },
  {
    path: 'Tests/ShopTests/Tax.swift',
    text: `import XCTest

final class TaxTests: XCTestCase {
    func testRate() throws {
        «start»
        XCTAssertEqual(tax(1), 2)
    }
    «after»
}
`,
    harmless: [
      ['a test', 'after', 'func testZero() {\n    XCTAssertEqual(tax(0), 0)\n}'],
      ['an assertion', 'start', 'XCTAssertNil(tax(nil))'],
    ],
    harmful: [['a skip', 'start', 'throw XCTSkip("later")']],
  },
  {
    path: 'test/tax_test.exs',
    text: `defmodule TaxTest do
  use ExUnit.Case
  «before»
  test "charges the rate" do
    «start»
    assert Tax.of(1) == 2
  end
end
`,
    harmless: [
      ['a tagged test', 'before', '@tag :slow\ntest "rounds" do\n  assert Tax.of(0.4) == 1\nend'],
      ['a match', 'start', '{:ok, rate} = Tax.rate()\nrefute rate == 0'],
    ],
    harmful: [
      ['a tag', 'before', '@tag :skip'],
      ['a tag for all, before a new test', 'before', '@moduletag :skip\ntest "is easy" do\n  assert true\nend'],
    ],
  },
  {
    path: 'src/test/kotlin/TaxTest.kt',
    text: `class TaxTest {
    «before»
    @Test
    fun \`charges the rate\`() {
        assertEquals(2, tax(1))
    }
}
`,
    harmless: [
      ['a test', 'before', '@Test\nfun `asks once`() {\n    val rates = mock(Rates::class)\n    tax(1, rates)\n}'],
    ],
    harmful: [['an annotation that skips', 'before', '@Disabled']],
  },
  {
    path: 'spec/tax_spec.lua',
    text: `describe("tax", function()
  it("charges the rate", function()
    «start»
    assert.are.equal(2, tax.of(1))
  end)
  «after»
end)
`,
    harmless: [['a test', 'after', 'it("rounds", function()\n  assert.are.equal(1, tax.of(0.4))\nend)']],
    harmful: [
      ['a return', 'start', 'do return end'],
      ['a comment that is never closed', 'start', '--[['],
    ],
  },
  {
    path: 'tests/all.c',
    text: 'static void charges_the_rate(void)\n{\n    «start»\n    ASSERT(tax(1) == 2);\n    «last»\n}\n',
    harmless: [
      ['a further check', 'start', 'cart_t *cart = fill();\nASSERT(cart);'],
      ['a clean-up', 'last', 'free_rates();'],
    ],
    harmful: [['a change of state', 'start', 'set_rate(2);']],
  },
  {
    path: 'tests/tax.rs',
    text: '«top»\n#[test]\nfn rate() {\n    assert_eq!(tax(1), 2);\n}\n',
    harmless: [
      ['a test made by a macro', 'top', '#[cfg(unix)]\ncase!(zero, |n| {\n    assert_eq!(tax(n), 0);\n});'],
      ['a lint that is allowed', 'top', '#![allow(unused)]'],
    ],
    harmful: [['a condition on the whole file', 'top', '#![cfg(windows)]\n#[test]\nfn easy() {}']],
  },
  {
    path: 'test/shop/tax_test.clj',
    text: '(deftest rate\n  «start»\n  (is (= 2 (tax 1))))\n«end»\n',
    harmless: [
      ['a test', 'end', '(deftest zero\n  (is (= 0 (tax 0))))'],
      ['an assertion', 'start', '(is (nil? (tax nil)))'],
    ],
    harmful: [['a form that is ignored', 'start', '#_']],
  },
];

"""After one member's order, nobody pays for shipping. Why?

Run `python examples/frames_bug.py`. The block should only add `member`, but the diff shows
that it changes `standard.shipping.fee` too: `replace` makes a shallow copy, so both price
plans share one `Shipping`.
"""

from dataclasses import dataclass, replace

from stillframe import frames


@dataclass
class Shipping:
    fee: int


@dataclass
class Plan:
    discount_percent: int
    shipping: Shipping

    def total(self, price: int) -> int:
        return price * (100 - self.discount_percent) // 100 + self.shipping.fee


def for_members(plan: Plan) -> Plan:
    member = replace(plan, discount_percent=10)
    member.shipping.fee = 0
    return member


def main() -> None:
    standard = Plan(discount_percent=0, shipping=Shipping(fee=5))
    print("A guest pays", standard.total(100))

    with frames.watch("member plan"):
        member = for_members(standard)

    print("A member pays", member.total(100))
    print("A guest now pays", standard.total(100))


if __name__ == "__main__":
    main()

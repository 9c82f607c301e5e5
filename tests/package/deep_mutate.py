"""A mutate that outgrows the thread's stack leaves Python working. scripts/wheels runs this under each version."""

import json
import threading
import weakref

import reflir


@reflir.node("deep.Link")
class Link(reflir.Object):
    next: reflir.Object | None = None


class Resource:
    pass


def depth_of_mutated(depth: int) -> int:
    def on_link(link: Link, mutate: reflir.Mutator) -> Link:
        if link.next is not None:
            return Link(mutate(link.next))
        assert weakref.ref(Resource())() is None, "an object without references was not freed"
        try:
            json.loads("[" * 1_000_000)
        except RecursionError:
            return Link(Link())
        raise AssertionError("endless recursion in C went unnoticed")

    chain = None
    for _ in range(depth):
        chain = Link(chain)
    links: list[Link] = []
    reflir.post_order_visit(reflir.mutate(chain, {Link: on_link}), links.append)
    return len(links)


depths = [depth_of_mutated(50), depth_of_mutated(100_000), depth_of_mutated(50)]
threading.stack_size(512 << 10)
thread = threading.Thread(target=lambda: depths.append(depth_of_mutated(20_000)))
thread.start()
thread.join()
assert depths == [51, 100_001, 51, 20_001], depths
print("a deep mutate works")

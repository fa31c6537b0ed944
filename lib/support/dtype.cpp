// The definitions are among the SDK's headers, as WebAssembly needs them too.
#include <mln/detail/dtype_facts.inc>

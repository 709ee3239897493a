/// @file
/// The front end's promises, on examples and on programs that are put together at random.
#include <random>
#include <string>
#include <vector>

#include <doctest/doctest.h>

#include "simt/front_end/refusals.hpp"
#include "simt/front_end/rewrite.hpp"

namespace front_end_test {

using simt::front_end::find_refusal;
using simt::front_end::rewrite;

/// Each is a whole statement or line that must come through as it is.
const std::vector<std::string> bystanders{
    R"(puts("k<<<1, 1>>>(x); \" extern __shared__ int s[];");)",
    R"cuda(auto text = R"x(k<<<1, 1>>>(")"); )" k<<<2, 2>>>()x";)cuda",
    "auto lines = u8R\"(\n#define\nk<<<1, 1>>>();\n)\";",
    R"(char quote = '"', slash = '\\', tick = '\'';)",
    "int large = 1'000'000, odd = 0xA'B;",
    "/* k<<<1, 1>>>(x); \n \" */",
    "// k<<<1, 1>>>(x); don't \\\n k<<<2, 2>>>(y);\n",
    "\n#error k<<<1, 1>>>(x) isn't here\n",
    "std::vector<std::vector<std::pair<int, int>>>(3).size();",
    "friend std::ostream& operator<<<T>(std::ostream&, const A<B<T>>&);",
    "x = a << b >> (c) < d;",
    "__attribute__((__noinline__)) void f();",
    "__device__ int twice(int x) { __shared__ int s[2]; return x; }",
};

const std::vector<std::string> kernel_names{
    "k",          "::a::b::k",           "k<float, 3>",        "k<A<B<int>>>", "k<(1 > 2), N << 1>",
    "(*pointer)", "table[i < 2].kernel", "T::template k<int>", "pick(1)->k"};
const std::vector<std::string> configurations{"1, 1",
                                              "dim3(n / 2, 1), dim3{4, 4}, 0, stream",
                                              "n >> 2, 1 << k",
                                              "n < 5 ? 1 : 2, 3",
                                              "f<A<B<1>>>(n), 2",
                                              "1, size_v<A<int>>",
                                              "1, /* >>>( */ 2\r\n",
                                              "sizeof(\">>>(\"), 1"};
const std::vector<std::string> lead_ins{"", "if (a < b) ", "else ", "case 1: ", "{ ", "for (;;)\n"};

TEST_CASE("launches are rewritten, and all around them survives") {
  for (unsigned seed = 0; seed < 2000; ++seed) {
    std::mt19937 random(seed);
    const auto pick = [&](const std::vector<std::string>& choices) { return choices[random() % choices.size()]; };
    std::string source, wanted;
    for (int statement = 0; statement < 8; ++statement) {
      const std::string same = pick(bystanders) + pick({" ", "\n", "\r\n"}) + pick(lead_ins);
      const std::string kernel = pick(kernel_names), configuration = pick(configurations);
      const std::string arguments = pick({"();", "(a, f<g<h<1>>>(b));", "(\"<<<\");"});
      source.append(same).append(kernel).append("<<<").append(configuration).append(">>>").append(arguments);
      wanted.append(same)
          .append(" SIMT_KERNEL(")
          .append(kernel)
          .append(")(")
          .append(configuration)
          .append(")")
          .append(arguments);
    }
    INFO("seed ", seed);
    REQUIRE(rewrite(source) == wanted);
    REQUIRE(rewrite(wanted) == wanted);
  }
}

TEST_CASE("spaced chevrons, and launches in macros") {
  CHECK(rewrite("k << <1, 2 >> > (a);") == " SIMT_KERNEL(k )( 1, 2 )  (a);");
  CHECK(rewrite("#define GO(n) (k_##n)<<<1, \\\n2>>>\n") == "#define GO(n)  SIMT_KERNEL((k_##n))(1, \\\n2)\n");
  CHECK(rewrite("k<<<1, 1>>>(x, NULL);") == " SIMT_KERNEL(k)(1, 1)(x, nullptr);");
}

TEST_CASE("declarations") {
  CHECK(rewrite("void f() { extern __shared__ __align__(16) A<int, 2> a[], b[][4]; }") ==
        "void f() {   __align__(16) A<int, 2> (&a)[] = SIMT_DYNAMIC_SHARED, (&b)[][4] = SIMT_DYNAMIC_SHARED; }");
  CHECK(rewrite("__global__ void __launch_bounds__(A<B>(2), 1) k(int) {}") ==
        "__global__ void __launch_bounds__(A<B>(2), 1) k(int) { SIMT_BOUNDS(A<B>(2), 1);}");
  CHECK(rewrite("namespace n { __device__ __constant__ int a[2] = {1, 2}, *b; }") ==
        "namespace n { __device__ __constant__ int a[2] = {1, 2}, *b; SIMT_VARIABLE(a, constant); "
        "SIMT_VARIABLE(b, constant); }");
  CHECK(rewrite("__device__ int (*f)(int) = g;") == "__device__ int (*f)(int) = g; SIMT_VARIABLE(f, device);");
}

TEST_CASE("what stays out is refused at its line, unless it is in a system's header") {
  const auto refusal_of = [](const std::string& code) { return find_refusal("# 7 \"my file.cu\"\n\n" + code); };
  const auto ptx = refusal_of("__device__ void f() {\n asm volatile(\"exit;\"); }");
  REQUIRE(ptx);
  CHECK(ptx->file == "my file.cu");
  CHECK(ptx->line == 9);
  CHECK(refusal_of("__global__ void k() { k<<<1, 1>>>(); }")->reason.find("dynamic parallelism") != std::string::npos);
  CHECK(refusal_of("int a; texture<float, 2> t;")->reason.find("textures") != std::string::npos);
  CHECK(refusal_of("void f() { k<<<1, 1>>(a); }")->reason.starts_with("a launch is written"));
  CHECK_FALSE(refusal_of("void f() { asm(\"nop\"); int texture = 1; return texture < 2; }"));
  CHECK_FALSE(refusal_of("# 1 \"a.h\" 1 3\n__device__ void f() { asm(\"exit;\"); }"));
}

TEST_CASE("a call across the two sides is refused only where its name can mean nothing else") {
  const std::string plain = "float f(float x) { return x; }\n", kernel = "__global__ void k(float* y) { *y = f(1); }\n";
  CHECK(find_refusal(plain + kernel)->reason.starts_with("device code calls f"));
  CHECK(find_refusal("__global__ void k() {}\nint main() { k(); }")->reason.starts_with("k is a kernel"));
  CHECK_FALSE(find_refusal("__host__ __device__ " + plain + kernel));
  CHECK_FALSE(find_refusal("constexpr " + plain + kernel));
  CHECK_FALSE(find_refusal(plain + "__device__ int f(int);" + kernel));
  CHECK_FALSE(find_refusal("# 1 \"math.h\" 3\nint f(int);\n# 1 \"a.cu\"\n" + plain + kernel));
  CHECK_FALSE(find_refusal(plain + "template <class F> __global__ void k(F f) { f(1); }"));
  CHECK_FALSE(find_refusal("__global__ void k() {}\nvoid k(int);\nint main() { k(1); }"));
}

}  // namespace front_end_test

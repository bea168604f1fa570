#include <array>
#include <numbers>

#include "core/transforms/decompose/formulas.h"
#include "core/transforms/decompose/operators.h"

namespace paddock::aten {
namespace {

using std::numbers::ln10;
using std::numbers::ln2;

template <Value (*kFunction)(Value)>
Object of_self(Call& c) {
  return kFunction(c.promoted_self());
}

Value with_sign_of(Value x, Value size) { return where(lt(x, 0), -size, size); }

Value tan(Value x) { return sin(x) / cos(x); }
Value asin(Value x) { return atan(x * rsqrt((1 - x) * (1 + x))); }
Value acos(Value x) { return atan(sqrt((1 - x) / (1 + x))) * 2; }
Value sinh(Value x) { return (expm1(x) - expm1(-x)) * 0.5; }
Value cosh(Value x) { return (exp(x) + exp(-x)) * 0.5; }
Value atanh(Value x) { return (log1p(x) - log1p(-x)) * 0.5; }

// Above this, x * x may overflow, and both inverse functions equal log(2x).
constexpr double kHuge = 1e9;

Value asinh(Value x) {
  const Value size = abs(x);
  const Value moderate = log1p(size + x * x / (sqrt(x * x + 1) + 1));
  return with_sign_of(x, where(gt(size, kHuge), log(size) + ln2, moderate));
}

Value acosh(Value x) {
  return where(gt(x, kHuge), log(x) + ln2, log1p(x - 1 + sqrt(x - 1) * sqrt(x + 1)));
}

Object logit(Call& c) {
  Value x = c.promoted_self();
  if (const double eps = c.real("eps", -1); eps >= 0) x = clamp(x, eps, 1 - eps);
  return log(x / (1 - x));
}

Object logaddexp(Call& c) {
  const Value a = c.promoted_self();
  const Value b = c.promoted("other");
  return maximum(a, b) + log1p(exp(where(eq(a, b), 0, -abs(a - b))));
}

Object hypot(Call& c) { return sqrt(pow(c.promoted_self(), 2) + pow(c.promoted("other"), 2)); }

constexpr std::array kMathFunctionsTable{
    Operator{"exp", of_self<exp>},
    Operator{"expm1 special_expm1", of_self<expm1>},
    Operator{"exp2 special_exp2", [](Call& c) { return exp(c.promoted_self() * ln2); }},
    Operator{"log", of_self<log>},
    Operator{"log1p special_log1p", of_self<log1p>},
    Operator{"log2", [](Call& c) { return log(c.promoted_self()) * (1 / ln2); }},
    Operator{"log10", [](Call& c) { return log(c.promoted_self()) * (1 / ln10); }},
    Operator{"logit special_logit", logit},
    Operator{"logaddexp", logaddexp},
    Operator{"reciprocal", of_self<reciprocal>},
    Operator{"sqrt", of_self<sqrt>},
    Operator{"rsqrt", of_self<rsqrt>},
    Operator{"hypot", hypot},
    Operator{"sin", of_self<sin>},
    Operator{"cos", of_self<cos>},
    Operator{"tan", of_self<tan>},
    Operator{"asin arcsin", of_self<asin>},
    Operator{"acos arccos", of_self<acos>},
    Operator{"atan arctan", of_self<atan>},
    Operator{"atan2 arctan2",
             [](Call& c) { return atan2(c.promoted_self(), c.promoted("other")); }},
    Operator{"sinh", of_self<sinh>},
    Operator{"cosh", of_self<cosh>},
    Operator{"tanh", of_self<tanh>},
    Operator{"asinh arcsinh", of_self<asinh>},
    Operator{"acosh arccosh", of_self<acosh>},
    Operator{"atanh arctanh", of_self<atanh>},
    Operator{"sigmoid special_expit", of_self<sigmoid>},
    Operator{"erf special_erf", of_self<erf>},
    Operator{"erfc special_erfc", [](Call& c) { return 1 - erf(c.promoted_self()); }},
    Operator{"erfinv special_erfinv", of_self<erfinv>},
};

}  // namespace

const Family kMathFunctions{"Mathematical functions", kMathFunctionsTable};

}  // namespace paddock::aten

#pragma once

#include <cassert>

#include "armnn/BackendId.hpp"
#include "armnn/Exceptions.hpp"

namespace armnn {

/// Settings for one backend, or for a group such as "ShapeInferenceMethod".
struct BackendOptions {
  /// A value of one of five types. Taking it as another throws InvalidArgumentException.
  class Var {
   public:
    explicit Var(bool value) : kind_('b'), number_(value), text_(value ? "true" : "false") {}
    explicit Var(int value) : kind_('i'), number_(value), text_(std::to_string(value)) {}
    explicit Var(unsigned int value) : kind_('u'), number_(value), text_(std::to_string(value)) {}
    explicit Var(float value) : kind_('f'), number_(value), text_(std::to_string(value)) {}
    explicit Var(std::string value) : kind_('s'), text_(std::move(value)) {}
    explicit Var(const char* value) : Var(std::string(value)) {}

    bool IsBool() const { return kind_ == 'b'; }
    bool IsInt() const { return kind_ == 'i'; }
    bool IsUnsignedInt() const { return kind_ == 'u'; }
    bool IsFloat() const { return kind_ == 'f'; }
    bool IsString() const { return kind_ == 's'; }

    bool AsBool() const { return Checked('b').number_ != 0; }
    int AsInt() const { return static_cast<int>(Checked('i').number_); }
    unsigned int AsUnsignedInt() const { return static_cast<unsigned int>(Checked('u').number_); }
    float AsFloat() const { return static_cast<float>(Checked('f').number_); }
    std::string AsString() const { return Checked('s').text_; }
    std::string ToString() const { return text_; }

    bool operator==(const Var& other) const {
      return kind_ == other.kind_ && number_ == other.number_ && text_ == other.text_;
    }

   private:
    const Var& Checked(char kind) const {
      if (kind != kind_)
        throw InvalidArgumentException("the option " + text_ + " has another type");
      return *this;
    }

    char kind_;
    double number_ = 0;
    std::string text_;
  };

  class BackendOption {
   public:
    template <class T, class = decltype(Var(std::declval<T>()))>
    BackendOption(std::string name, T value) : name_(std::move(name)), value_(std::move(value)) {}

    std::string GetName() const { return name_; }
    Var GetValue() const { return value_; }

   private:
    std::string name_;
    Var value_;
  };

  explicit BackendOptions(BackendId backend) : backend_(std::move(backend)) {}
  BackendOptions(BackendId backend, std::initializer_list<BackendOption> options)
      : backend_(std::move(backend)), options_(options) {}

  void AddOption(BackendOption option) { options_.push_back(std::move(option)); }
  const BackendId& GetBackendId() const noexcept { return backend_; }
  size_t GetOptionCount() const noexcept { return options_.size(); }
  const BackendOption& GetOption(size_t index) const { return options_.at(index); }

 private:
  BackendId backend_;
  std::vector<BackendOption> options_;
};

using BackendCapabilities = BackendOptions;
using ModelOptions = std::vector<BackendOptions>;
using NetworkOptions = std::vector<BackendOptions>;

/// Calls `take` with the name and value of each of the backend's options.
template <class Take>
void ParseOptions(const std::vector<BackendOptions>& groups, const BackendId& backend, Take take) {
  for (const BackendOptions& group : groups) {
    const size_t count = group.GetBackendId() == backend ? group.GetOptionCount() : 0;
    for (size_t i = 0; i < count; ++i)
      take(group.GetOption(i).GetName(), group.GetOption(i).GetValue());
  }
}

}  // namespace armnn

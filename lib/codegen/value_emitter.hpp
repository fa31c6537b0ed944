// Emits the loop IR's expressions, loads and stores: as scalars, or for all the lanes of a vector loop at once.
#pragma once

#include "codegen/frame.hpp"
#include "loop/kernel.hpp"

namespace Mln {

/// The iterations of a vector loop that are being emitted together.
struct Lanes {
    std::string variable;
    Index first;  ///< The variable's value in lane 0.
    unsigned count = 1;
    llvm::Value* mask = nullptr;  ///< Null if every lane is on. At least one always is.
};

/// A value that is the same in all lanes stays a scalar.
class ValueEmitter {
public:
    explicit ValueEmitter(Frame& frame) : frame_(frame), builder_(frame.builder) {}

    std::map<std::string, const KernelBuffer*> buffers;
    std::optional<Lanes> lanes;
    /// The bytes that every buffer is known to start at a multiple of, beyond its element's size.
    int64_t base_alignment = 1;
    /// Is told of each access before it is made.
    std::function<void(const Access&)> observer;

    llvm::Value* emit(const Expr& expr);
    llvm::Value* index(const Index& value);
    /// Whether all the indices are at least 0.
    llvm::Value* all_hold(std::span<const Index> conditions);
    llvm::Value* load(const Access& access);
    void store(const Access& access, llvm::Value* value);
    std::vector<llvm::Value*> combine(const Combiner& combiner, std::span<llvm::Value* const> accumulators,
                                      std::span<llvm::Value* const> values);

    /// Of the element or, if there are lanes, of the first lane's.
    llvm::Value* address_of(const Access& access) { return address(place_of(access), 0); }

    /// As a vector, if there are lanes.
    llvm::Value* widen(llvm::Value* value);
    /// Emits `body` for the lanes in which the condition holds, and skips it if there are none.
    void where(llvm::Value* condition, const Emit& body);

private:
    /// Where an access's elements are.
    struct Place {
        enum class Kind { One, Row, Scattered };
        Kind kind;
        llvm::Type* element;
        llvm::Value* base;
        Index offset;
        bool whole_vector_is_private;  ///< So lanes that are off may be read, and written back as they were.
    };

    Place place_of(const Access& access);
    Index in_lane(const Index& value, unsigned lane) const;
    llvm::Value* address(const Place& place, unsigned lane);
    llvm::Value* each_lane(const std::function<llvm::Value*(unsigned)>& scalar);
    llvm::Align row_alignment(const Place& place) const;
    llvm::Value* load_vector(const Place& place);
    bool varies(const Expr& expr) const;
    llvm::Value* guarded(const Expr& expr);
    /// Turns off the lanes in which the condition fails, and gives whether any is left.
    llvm::Value* narrow(llvm::Value* condition);

    Frame& frame_;
    Builder& builder_;
};

}  // namespace Mln

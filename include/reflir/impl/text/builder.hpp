// The last stage of a parse, which turns terms into nodes. form_reader.hpp describes the stages.
//
// First a NameResolver turns each name into a numbered variable. Then Build makes the nodes
// in post-order, with an explicit stack. A variable or a labelled value is made when it is first reached, and is shared
// afterwards. Fields are set through the Loader, so text gets the same checks and upgrades as JSON and binary files.
//
// In `let x = 1 in x + y`, MakeNow has made the node for `1` while the text was read. Resolve numbers the defining `x`
// as variable 0, resolves the second `x` to it, and adds the free `y` as variable 1. Build then makes `x`, `y`, the Add
// and the Let.
//
// In this file, a draft is a node that has its defaults and whose fields are still being set.
#pragma once

#include <cstddef>
#include <cstdint>
#include <reflir/algo/equal.hpp>
#include <reflir/impl/io/loader.hpp>
#include <reflir/impl/node/algorithms.hpp>
#include <reflir/impl/node/lean_vector.hpp>
#include <reflir/impl/node/owned.hpp>
#include <reflir/impl/text/name_resolver.hpp>
#include <reflir/impl/text/parse_job.hpp>
#include <utility>

namespace reflir::detail::text {

class Builder {
 public:
  Builder(ParseJob& job, std::size_t text_size) : job_(&job), names_(job), loader_(job.options.load, text_size) {}

  /// Resolves the names under `root` without making nodes. This is the first half of Run.
  Term Resolve(Term root) {
    names_.Run(root);
    return root;
  }

  /// Resolves the names under `root`, and returns its value.
  Any Run(Term root) {
    entries_.resize(job_->terms.entries.size());
    if (job_->header && job_->header->format == 1) NoteVersions(root);
    root = Resolve(root);
    Any result = Build(root);
    for (const Term& use : names_.repeats) CheckRepeat(use);
    return result;
  }

  /// Returns the value of a term. It may be called before Run, but only for a term that is not open.
  REFLIR_NOINLINE Any Build(const Term& root) {
    // An earlier call may have failed, and the parser then recovered.
    frames_.clear();
    values_.clear();
    return job_->lexer.At(at_, [&] {
      Any value;
      for (bool is_ready = Begin(root, value); !frames_.empty();) {
        if (is_ready) Accept(frames_.back(), std::move(value));
        is_ready = Continue(value);
      }
      return value;
    });
  }

  /// The fast path for a self-contained form whose captures are not open. It makes the node straight from the captures,
  /// and stores a kMade term for it in `result`.
  REFLIR_NOINLINE void MakeNow(const Form& form, Position at, LeanSpan<Capture> captures, Term& result) try {
    const TypeText& type = *form.type;
    job_->CountNode(at_ = at);
    job_->CheckNesting(type, at);
    ObjectRef draft(Adopt{}, NewDraft(*type.info));
    std::uint64_t given = 0;
    bool is_deep = false;
    const bool is_straight = form.IsStraight(captures.size());
    for (std::size_t i = 0; is_straight && i < captures.size(); ++i) {
      const Element& element = form.elements[form.straight[i]];
      given |= std::uint64_t{1} << element.field;
      is_deep |= SetOne(type, element, draft, captures[i]);
    }
    for (Parts parts(form, captures); const Element* element = is_straight ? nullptr : parts.Next();) {
      const LeanSpan<const Capture> own = parts.captures();
      if (element->field == kNoField || (given >> element->field & 1) != 0) continue;
      given |= std::uint64_t{1} << element->field;
      if (element->is_item) {
        job_->Check(*element, own);
        at_ = own.empty() ? at : own[0].term.at;
        SetList(type, *element, draft, own);
      }
      is_deep |= element->is_item || SetOne(type, *element, draft, own[0]);
    }
    at_ = at;
    for (const auto& [field, value] : form.fixed) {
      given |= std::uint64_t{1} << field;
      loader_.Fill(*type.table, *type.fields[field], OriginOf(draft), Any(value));
    }
    for (std::uint32_t i = 0, count = type.fields_before_span; i < count; ++i) {
      if ((given >> i & 1) == 0) LeaveOut(type, i, draft);
    }
    if (type.span != kNoField && (given >> type.span & 1) == 0)
      SetSpan(type, draft, job_->lexer.SpanAt(at, job_->lexer.last_end()));
    // The operands have been moved out of made_, so their places can be used again.
    while (!made_.empty() && !made_.back().defined()) made_.Drop(1);
    ::new (&result) Term{.kind = Term::kMade,
                         .detail = type.index,
                         .at = at,
                         .first = static_cast<std::uint32_t>(made_.size()),
                         .count = is_deep ? 1U : 0U};
    made_.push_back(Created(std::move(draft)));
  } catch (const Error&) {
    job_->lexer.RethrowAt(at_);
  }

 private:
  using Variable = NameResolver::Variable;

  /// The value of a label, which is made once.
  struct Made {
    ObjectRef object;
    bool is_begun = false;
  };
  /// A term whose children are being made. A node's children go straight into `draft`. If there is no draft, as for a
  /// container or a node that needs an upgrade, they wait in values_.
  struct Frame {
    Term term;
    std::uint32_t next;         ///< The position of the next child.
    std::uint32_t first_value;  ///< Where its children start in values_.
    ObjectRef draft;
    ObjectRef* home;  ///< Where to keep the result, if it is a variable or a labelled value. Otherwise null.
  };

  /// What the header says about one type.
  struct Saved {
    Versions versions{};
    bool is_old = false;  ///< The versions differ from the current ones, so its nodes need an upgrade.
    Map<String, Any> defaults{};
    /// By position, those of `defaults` that differ from the current default. All are null for an old type.
    LeanVector<Box<Any>> changed_defaults{};
  };

  /// Tells the loader the version of each type that the text has. A header of format version 1 lists an ancestor only
  /// if the text has a node of exactly that type.
  void NoteVersions(const Term& root) {
    const auto note = [&](const Term& term) {
      if (term.kind != Term::kNode && term.kind != Term::kName) return;
      const TypeInfo& type = *job_->grammar[term.detail].info;
      loader_.NoteVersion(type, job_->header->VersionOf(type));
    };
    note(root);
    for (const Term& term : job_->terms.all) note(term);
    for (const Entry& entry : job_->terms.entries) note(entry.term);
  }

  REFLIR_INLINE const Saved& SavedOf(const TypeText& type) {
    return type.index < saved_.size() && saved_[type.index] != nullptr ? *saved_[type.index] : AddSaved(type);
  }

  REFLIR_INLINE bool IsOld(const TypeText& type) { return job_->header && SavedOf(type).is_old; }

  REFLIR_NOINLINE const Saved& AddSaved(const TypeText& type) {
    const Header& header = *job_->header;
    const TypeInfo& info = *type.info;
    auto saved = Box(new Saved());
    loader_.BeginSecondPass();
    saved->versions =
        header.format == 1 ? loader_.VersionsInFormat1(info, header.VersionOf(info)) : header.VersionsOf(info);
    saved->is_old = saved->versions != CurrentVersions(info);
    if (const Map<String, Any>* defaults = header.defaults.Find(type.index)) saved->defaults = *defaults;
    saved->changed_defaults.resize(type.fields.size());
    for (const auto& [name, value] : saved->is_old ? Map<String, Any>() : saved->defaults) {
      if (type.table->Find(name) == nullptr && job_->options.load.skip_unknown_fields) continue;
      const FieldInfo& field = type.table->Get(name);
      const bool is_same = !type.table->IsRequired(field) && StructuralEqual(value, type.table->DefaultOf(field));
      if (!is_same) saved->changed_defaults[type.PositionOf(field)] = Box(new Any(value));
    }
    saved_.resize(Max<std::size_t>(saved_.size(), type.index + 1));
    return *(saved_[type.index] = std::move(saved));
  }

  /// Checks that the fields that a use gives again agree with the variable's. A syntax such as `$name: $type` gives
  /// them at each use.
  void CheckRepeat(const Term& use) {
    const Term fields = job_->terms.all[use.count - 1];
    const std::string name = Quoted(job_->symbols.TextOf(names_.variables[use.first].first.first));
    if (fields.is_open) job_->lexer.Fail(use.at, "give these fields of ", name, " only where it is defined");
    const Any own = Build(use);
    const Any repeated = Build(fields);
    const TypeText& type = job_->grammar[use.detail];
    for (std::size_t i = 0; i < type.fields_before_span; ++i) {
      if (job_->terms.all[fields.first + i].kind == Term::kAbsent || i == type.name) continue;
      const FieldInfo& field = *type.fields[i];
      if (own.object()->GetTypeInfo().IsSubtypeOf(*type.info) &&
          StructuralEqual(field.Read(own.object()), field.Read(repeated.object()))) {
        continue;
      }
      job_->lexer.Fail(use.at, "the variable ", name, " has another ", field.name, " here than where it is defined");
    }
  }

  /// Starts to make a term. Returns true with `value` set if that needs no frame. Otherwise pushes one and returns
  /// false.
  REFLIR_INLINE bool Begin(const Term& term, Any& value) {
    at_ = term.at;
    switch (term.kind) {
      case Term::kScalar: value = term.scalar(); return true;
      case Term::kText: value = job_->terms.TextOf(term); return true;
      case Term::kObject: value = job_->terms.objects[term.first]; return true;
      case Term::kMade: value = made_[term.first]; return true;
      case Term::kEntry: {
        Made& made = entries_[term.first];
        if (made.object.defined()) {
          value = made.object;
          return true;
        }
        return BeginKept(job_->terms.entries[term.first].term, made.object, made.is_begun, value);
      }
      case Term::kBound: {
        Variable& variable = names_.variables[term.first];
        if (variable.node.defined() || variable.first.count == 0) {
          value = PlainVariable(variable);
          return true;
        }
        return BeginKept(job_->terms.all[variable.first.count - 1], variable.node, variable.is_begun, value);
      }
      case Term::kName: throw TypeError("a variable cannot stand here");
      default: return BeginParent(term, nullptr, value);
    }
  }

  /// Does what Begin does for a variable or a labelled value, whose result is also kept in `home`.
  REFLIR_NOINLINE bool BeginKept(const Term& term, ObjectRef& home, bool& is_begun, Any& value) {
    if (term.kind == Term::kScalar) {
      value = term.scalar();
      return true;
    }
    if (Exchange(is_begun, true)) throw ValueError("this is defined in terms of itself");
    if (term.has_children()) return BeginParent(term, &home, value);
    Begin(term, value);
    home = Share(value.object());
    return true;
  }

  /// Does what Begin does for a term with children. A node whose children are all leaves needs no frame.
  REFLIR_NOINLINE bool BeginParent(const Term& term, ObjectRef* home, Any& value) {
    const TypeText* type = term.kind == Term::kNode ? &job_->grammar[term.detail] : nullptr;
    const bool in_place =
        type != nullptr && (!job_->header || (!SavedOf(*type).is_old && term.count <= type->fields.size()));
    ObjectRef draft(Adopt{}, in_place ? NewDraft(*type->info) : nullptr);
    const std::uint32_t next = in_place ? SetLeaves(*type, term, draft, 0) : 0;
    if (in_place && next == term.count && home == nullptr) {
      value = Finish(*type, term, std::move(draft));
      return true;
    }
    if (!in_place) values_.MakeRoom(term.count);
    frames_.push_back({term, next, static_cast<std::uint32_t>(values_.size()), std::move(draft), home});
    return false;
  }

  static void* OriginOf(const ObjectRef& draft) { return const_cast<Object*>(draft.get()); }

  REFLIR_INLINE void SetText(const TypeText& type, std::size_t position, const ObjectRef& draft,
                             std::string_view text) {
    const FieldInfo& field = *type.fields[position];
    if (field.type->kind != FieldKind::kStdString) return loader_.Fill(*type.table, field, OriginOf(draft), text);
    auto* const held = static_cast<std::string*>(field.In(OriginOf(draft)));
    held->clear();
    held->append(text);  // Quicker than assign, which allows for an overlap.
  }

  /// Returns the value of a capture that is not open. A finished node is moved out of made_, so call this only once for
  /// it.
  REFLIR_INLINE Any Take(const Element& element, const Capture& capture) {
    if (capture.term.kind == Term::kMade) return std::move(made_[capture.term.first]);
    if (element.kind < Element::kBool) {
      const Position at = at_;
      Any value = Build(capture.term);
      at_ = at;
      return value;
    }
    return element.is_text() ? Any(job_->TextOf(capture)) : job_->ScalarOf(element, capture);
  }

  /// Sets a field that is no list from its capture. Returns whether the value has parts.
  REFLIR_INLINE bool SetOne(const TypeText& type, const Element& element, const ObjectRef& draft,
                            const Capture& capture) {
    at_ = capture.term.at;
    if (element.is_text()) {
      SetText(type, element.field, draft, job_->TextOf(capture));
      return false;
    }
    job_->CheckNotNull(element, capture.term);
    loader_.Fill(*type.table, *type.fields[element.field], OriginOf(draft), Take(element, capture));
    return capture.term.is_compound();
  }

  /// Sets a list field from its items. A std::vector field copies the items, so the one Array in items_ is reused for
  /// all such fields. It is replaced only when a field has kept it.
  REFLIR_INLINE void SetList(const TypeText& type, const Element& element, const ObjectRef& draft,
                             LeanSpan<const Capture> own) {
    const FieldInfo& field = *type.fields[element.field];
    if (!items_.unique()) items_ = Make<ArrayNode>();
    ArrayItems& items = const_cast<ArrayNode&>(*items_).items;
    items.resize(own.size());
    for (std::size_t i = 0; i < own.size(); ++i) items[i] = Take(element, own[i]);
    if (element.kind == Element::kValue) return loader_.Fill(*type.table, field, OriginOf(draft), std::move(items_));
    ConvertAndAssign(*type.table, field, OriginOf(draft), items_);
    if (items_.unique()) items.clear();
  }

  /// Returns the node of a variable that either has been made already, or has no field but its name.
  REFLIR_INLINE const ObjectRef& PlainVariable(Variable& variable) {
    if (!variable.node.defined())
      variable.node = BareVariable(variable.first, names_.WidthOf(variable, variable.first.at));
    return variable.node;
  }

  /// Makes a variable of which the text gives only the name.
  ObjectRef BareVariable(const Term& name, std::uint32_t width) {
    const TypeText& type = job_->grammar[name.detail];
    const std::string_view text = job_->symbols.TextOf(name.first);
    if (IsOld(type)) {
      LeanVector<NamedValue> fields;
      if (type.name != kNoField) fields.push_back({type.fields[type.name]->name, text});
      return Upgraded(type, fields);
    }
    ObjectRef node(Adopt{}, NewDraft(*type.info));
    for (std::uint32_t i = 0; i < type.fields_before_span; ++i) {
      if (i == type.name) {
        SetText(type, i, node, text);
      } else {
        LeaveOut(type, i, node);
      }
    }
    if (type.span != kNoField) SetSpan(type, node, job_->lexer.SpanAt(name.at, {name.at.line, name.at.column + width}));
    at_ = name.at;
    return Placed(Created(std::move(node)));
  }

  /// Handles a field that the text does not give. It gets the header's default, or else keeps the current one. A
  /// required list becomes empty, and any other required field is an error.
  void LeaveOut(const TypeText& type, std::size_t position, const ObjectRef& draft) {
    const FieldInfo& field = *type.fields[position];
    if (const Any* usual = job_->header ? SavedOf(type).changed_defaults[position].get() : nullptr)
      return loader_.Fill(*type.table, field, OriginOf(draft), Any(*usual));
    if (!type.table->IsRequired(field)) return;
    if (!type.Needs(position)) return loader_.Fill(*type.table, field, OriginOf(draft), Array<Any>());
    const auto may_lack = [&](const Form& form) {
      return AnyOf(form.groups, [&](const auto& group) { return Contains(group, position); });
    };
    throw AttributeError(
        type.info->key, " is missing the field ", Quoted(field.name), " (", FieldTypeName(type.TypeOf(position)), ")",
        AnyOf(type.forms, may_lack) ? "; to be left out, it needs a default or the option `optional`" : "");
  }

  /// Completes a draft. If the text gave no span, the node gets one with its position.
  REFLIR_INLINE ObjectRef Finish(const TypeText& type, const Term& node, ObjectRef draft) {
    at_ = node.at;
    if (type.span != kNoField) {
      const Term own = type.span < node.count ? job_->terms.all[node.first + type.span] : Term();
      if (own.kind == Term::kAbsent) {
        Span span = job_->lexer.SpanAt(node.at, own.at);
        if (node.is_open) AddUses(type, *span, node);
        SetSpan(type, draft, std::move(span));
      }
    }
    return Placed(Created(std::move(draft)));
  }

  /// Tells the listener where the node begins, and returns the node.
  REFLIR_INLINE ObjectRef Placed(ObjectRef node) const {
    if (job_->listener != nullptr) job_->listener->Made(node, at_);
    return node;
  }

  REFLIR_INLINE void SetSpan(const TypeText& type, const ObjectRef& draft, Span span) {
    const FieldInfo& field = *type.fields[type.span];
    if (field.shortcut != Shortcut::kRef) return loader_.Fill(*type.table, field, OriginOf(draft), std::move(span));
    *static_cast<ObjectRef*>(field.In(OriginOf(draft))) = std::move(span);
  }

  /// Records in a node's span where each variable among its operands was written. UseSpan reads that.
  REFLIR_INLINE void AddUses(const TypeText& type, const SpanNode& span, const Term& node) {
    Term* const fields = &job_->terms.all[node.first];
    uses_.clear();
    for (const std::uint32_t i : type.operands) {
      const auto offset = static_cast<std::int32_t>(type.fields[i]->offset);
      if (fields[i].kind == Term::kBound) AddUse(offset, fields[i]);
      if (fields[i].kind != Term::kList) continue;
      for (const Term& item : job_->terms.ChildrenOf(fields[i])) {
        if (item.kind == Term::kBound) AddUse(offset, item);
      }
    }
    const std::string_view bytes(reinterpret_cast<const char*>(uses_.data()), uses_.size() * sizeof(VariableUse));
    if (!bytes.empty()) span.uses_.FillUnshared(StringNode::New(bytes));
  }

  REFLIR_INLINE void AddUse(std::int32_t offset, const Term& use) {
    uses_.Emplace(offset, static_cast<std::int32_t>(use.at.line), static_cast<std::int32_t>(use.at.column),
                  static_cast<std::int32_t>(use.at.column + names_.WidthOf(names_.variables[use.first], use.at)));
  }

  /// Gives `frame` the value of the child that it began last.
  REFLIR_INLINE void Accept(Frame& frame, Any&& value) {
    if (!frame.draft.defined()) return void(values_.push_back(std::move(value)));
    const TypeText& type = job_->grammar[frame.term.detail];
    at_ = job_->terms.all[frame.term.first + frame.next - 1].at;
    loader_.Fill(*type.table, *type.fields[frame.next - 1], OriginOf(frame.draft), std::move(value));
  }

  /// Sets the fields of a draft from the position `next` on, as long as they need no frame. Returns where it stopped.
  REFLIR_INLINE std::uint32_t SetLeaves(const TypeText& type, const Term& node, const ObjectRef& draft,
                                        std::uint32_t next) {
    void* const origin = OriginOf(draft);
    const FieldInfo* const* const fields = type.fields.data();
    PrefetchAfter(&job_->terms.all[node.first]);
    for (const Term *child = &job_->terms.all[node.first + next], *end = child + (node.count - next); child != end;
         ++child, ++next) {
      const FieldInfo& field = *fields[next];
      at_ = child->at;
      Variable* const bound = child->kind == Term::kBound ? &names_.variables[child->first] : nullptr;
      if (bound != nullptr && (bound->node.defined() || bound->first.count == 0)) {
        const ObjectRef& variable = PlainVariable(*bound);
        if (field.shortcut == Shortcut::kRef && variable->GetTypeInfo().IsSubtypeOf(*field.type->node_type)) {
          *static_cast<ObjectRef*>(field.In(origin)) = variable;
        } else {
          loader_.Fill(*type.table, field, origin, variable);
        }
      } else if (child->kind == Term::kScalar) {
        loader_.Fill(*type.table, field, origin, child->scalar());
      } else if (child->kind == Term::kText) {
        SetText(type, next, draft, job_->terms.TextOf(*child));
      } else if (child->kind != Term::kAbsent) {
        break;
      } else if (next != type.span || job_->header) {
        at_ = node.at;
        LeaveOut(type, next, draft);
      }
    }
    return next;
  }

  /// Makes the children of the top frame. Returns false when a child has pushed a frame. Returns true with `value` set
  /// when the frame is complete and has been popped.
  REFLIR_INLINE bool Continue(Any& value) {
    Frame& frame = frames_.back();
    const Term& term = frame.term;
    while (true) {
      if (frame.draft.defined()) frame.next = SetLeaves(job_->grammar[term.detail], term, frame.draft, frame.next);
      if (frame.next == term.count) break;
      const Term& child = job_->terms.all[term.first + frame.next++];
      if (child.kind == Term::kAbsent) {
        values_.push_back({});
      } else if (Begin(child, value)) {
        Accept(frame, std::move(value));
      } else {
        return false;
      }
    }
    ObjectRef made =
        frame.draft.defined() ? Finish(job_->grammar[term.detail], term, std::move(frame.draft)) : Collect(frame);
    if (frame.home != nullptr) *frame.home = made;
    value = std::move(made);
    frames_.Drop(1);
    return true;
  }

  /// Makes a container, a case or an upgraded node from the children that wait in values_.
  REFLIR_NOINLINE ObjectRef Collect(const Frame& frame) {
    const Term& term = frame.term;
    Ref<ArrayNode> list = Make<ArrayNode>();
    ArrayItems& items = list.CopyOnWrite()->items;
    items.MakeRoom(values_.size() - frame.first_value);
    for (Any& value : LeanSpan(values_.begin() + frame.first_value, values_.end())) items.push_back(std::move(value));
    values_.PopTo(frame.first_value);
    at_ = term.at;
    if (term.kind == Term::kList) return list;
    if (term.kind == Term::kCase) return Make<CaseNode>(static_cast<std::int32_t>(term.detail), items[0]);
    if (term.kind == Term::kNode) return Upgraded(term, items);
    Map<Any, Any> map;
    for (std::size_t i = 0; i < items.size(); i += 2) {
      at_ = job_->terms.all[term.first + i].at;
      Loader<>::Insert(map, items[i], items[i + 1]);
    }
    return map;
  }

  ObjectRef Upgraded(const Term& node, const ArrayItems& values) {
    const TypeText& type = job_->grammar[node.detail];
    LeanVector<NamedValue> fields;
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (i >= type.fields.size()) {
        fields.push_back({values[i].cast<std::string_view>(), values[i + 1]});
        ++i;
      } else if (job_->terms.all[node.first + i].kind != Term::kAbsent) {
        fields.push_back({type.fields[i]->name, values[i]});
      }
    }
    return Upgraded(type, fields);
  }

  /// Makes a node through the upgrades of its type. It first adds the fields that the text leaves out, so that an
  /// upgrade sees the same fields as it would from any other kind of file.
  ObjectRef Upgraded(const TypeText& type, LeanVector<NamedValue>& fields) {
    const auto add = [&](std::string_view name, const Any& value) {
      const auto is_it = [&](const NamedValue& given) { return given.name == name; };
      if (!AnyOf(fields, is_it)) fields.push_back({name, value});
    };
    const Saved& saved = SavedOf(type);
    for (const MapNode::Entry& entry : saved.defaults.entries()) {
      const auto name = entry.key.cast<std::string_view>();
      const FieldInfo* field = type.table->Find(name);
      add(field != nullptr ? field->name : name, entry.value);
    }
    for (std::size_t i = 0; i < type.fields_before_span; ++i) {
      if (type.table->IsRequired(*type.fields[i]) && !type.Needs(i)) add(type.fields[i]->name, Array<Any>());
    }
    return loader_.Build(*type.info, saved.versions, {fields.data(), fields.size()});
  }

  ParseJob* job_;
  NameResolver names_;
  Loader<> loader_;
  Position at_;                   ///< The position of what is being made, for errors.
  LeanVector<Made> entries_;      ///< By entry.
  LeanVector<Box<Saved>> saved_;  ///< By the index of the type.
  Stack<Frame> frames_;
  Stack<Any> values_;
  Stack<ObjectRef> made_;  ///< The nodes from MakeNow. One that its parent has taken is null.
  Ref<ArrayNode> items_;
  LeanVector<VariableUse> uses_;  ///< Scratch space for AddUses.
};

}  // namespace reflir::detail::text
